package score

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

const unlikeCases = "the arms were not all scored on the same cases, so their rates have different denominators"

type trialKey struct{ name, arm string }

func (t Trial) key() trialKey { return trialKey{t.Case, t.Arm} }

// Combine scores the trials of one or more reports afresh, as one. Arms and cases are matched by name.
// Of two trials of one case in one arm the later counts, unless it is pending.
func Combine(parts ...Report) Report {
	whole := Report{Version: Version, Arms: []Summary{}, Trials: []Trial{}, Trajectories: []Row{}}
	rows, places := map[trialKey][]Row{}, map[trialKey]int{}
	for _, part := range parts {
		whole.addOrigins(part.Evaluations)
		for _, warning := range part.Warnings {
			if warning != unlikeCases { // another part may make up for that
				whole.warn("%s", warning)
			}
		}
		own := map[trialKey][]Row{}
		for _, row := range part.Trajectories {
			own[trialKey{row.Case, row.Arm}] = append(own[trialKey{row.Case, row.Arm}], row)
		}
		for _, trial := range part.Trials {
			switch place, again := places[trial.key()]; {
			case !again:
				places[trial.key()], whole.Trials = len(whole.Trials), append(whole.Trials, trial)
			case trial.Status == Pending:
				continue
			default:
				whole.replace(place, trial)
			}
			rows[trial.key()] = own[trial.key()]
		}
	}
	for _, trial := range whole.Trials {
		whole.Trajectories = append(whole.Trajectories, rows[trial.key()]...)
	}
	for _, arm := range whole.reconcile() {
		whole.Arms = append(whole.Arms, summarise(arm, whole.Trials, rows))
	}
	if len(whole.Arms) > 0 {
		first := whole.Arms[0]
		whole.Resolved, whole.Scored, whole.Total = first.Resolved, first.Resolved+first.Unresolved, first.Total
	}
	return whole
}

func (r *Report) addOrigins(origins []Origin) {
	for _, origin := range origins {
		r.Evaluations = append(slices.DeleteFunc(r.Evaluations, func(o Origin) bool { return o.ID == origin.ID }), origin)
	}
}

// replace warns when it drops a score, since trying until a case passes flatters every rate.
func (r *Report) replace(place int, trial Trial) {
	if earlier := r.Trials[place]; earlier.Status.Scored() && earlier.Evaluation != trial.Evaluation {
		r.warn("%s was tried again in the arm %s: it was %s in %s, and counts as %s", trial.Case, trial.Arm, earlier.Status, earlier.Evaluation, trial.Status)
	}
	r.Trials[place] = trial
}

// reconcile returns the arms, and warns of whatever makes their figures unlike each other.
func (r *Report) reconcile() (arms []Arm) {
	var environments []Environment
	for _, origin := range r.Evaluations {
		environments = append(environments, origin.Environments...)
		for _, arm := range origin.Arms {
			if i := slices.IndexFunc(arms, func(a Arm) bool { return a.Name == arm.Name }); i < 0 {
				arms = append(arms, arm)
			} else if !sameJSON(arms[i].Settings, arm.Settings) {
				r.warn("the arm %s did not have the same settings in every evaluation", arm.Name)
			}
		}
	}
	for _, environment := range environments {
		if !maps.Equal(environment.Prompts, environments[0].Prompts) {
			r.warn("the cases were not all run with the same prompts")
		} else if environment.Version != environments[0].Version {
			r.warn("the cases were not all run by the same version of code-researcher")
		}
	}
	for _, arm := range arms {
		if arm.Lenient && slices.ContainsFunc(arms, func(other Arm) bool { return !other.Lenient }) {
			r.warn("the arm %s has only the published method's checks, which accept patches that the other arms' reject", arm.Name)
		}
	}
	if !r.scoredAlike() {
		r.warn(unlikeCases)
	}
	return arms
}

func (r *Report) scoredAlike() bool {
	arms, times := map[string]bool{}, map[string]int{}
	for _, trial := range r.Trials {
		if trial.Status.Scored() {
			arms[trial.Arm] = true
			times[trial.Case]++
		}
	}
	return !slices.ContainsFunc(slices.Collect(maps.Values(times)), func(n int) bool { return n != len(arms) })
}

func (r *Report) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(r.Warnings, warning) {
		r.Warnings = append(r.Warnings, warning)
	}
}

func sameJSON(a, b json.RawMessage) bool {
	var first, second bytes.Buffer
	_, _ = json.Compact(&first, a), json.Compact(&second, b) // both have been decoded or encoded before
	return first.String() == second.String()
}
