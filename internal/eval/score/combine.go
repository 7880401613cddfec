package score

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

const unlikeCases = "the arms were not all scored on the same cases, so their rates have different denominators"

// TrialKey names one case in one arm.
type TrialKey struct{ caseName, arm string }

// Key returns the key of the trial's rows in RowsByTrial.
func (t Trial) Key() TrialKey { return TrialKey{t.Case, t.Arm} }

// RowsByTrial groups the report's trajectories.
func (r Report) RowsByTrial() map[TrialKey][]Row {
	rows := map[TrialKey][]Row{}
	for _, row := range r.Trajectories {
		key := TrialKey{row.Case, row.Arm}
		rows[key] = append(rows[key], row)
	}
	return rows
}

// Combine scores the trials of one or more reports afresh, as one. Arms and cases are matched by name.
// Of two trials of one case in one arm the later counts, unless it is pending.
func Combine(parts ...Report) Report {
	whole := Report{Version: Version, Arms: []Summary{}, Trials: []Trial{}, Trajectories: []Row{}}
	rows := map[TrialKey][]Row{}
	places := map[TrialKey]int{}
	for _, part := range parts {
		whole.addOrigins(part.Evaluations)
		for _, warning := range part.Warnings {
			if warning != unlikeCases { // another part may make up for that
				whole.warn("%s", warning)
			}
		}
		partRows := part.RowsByTrial()
		for _, trial := range part.Trials {
			place, seen := places[trial.Key()]
			switch {
			case !seen:
				places[trial.Key()] = len(whole.Trials)
				whole.Trials = append(whole.Trials, trial)
			case trial.Status == Pending:
				continue
			default:
				whole.replace(place, trial)
			}
			rows[trial.Key()] = partRows[trial.Key()]
		}
	}
	for _, trial := range whole.Trials {
		whole.Trajectories = append(whole.Trajectories, rows[trial.Key()]...)
	}
	arms := whole.mergeArms()
	whole.warnOfDifferences(arms)
	for _, arm := range arms {
		whole.Arms = append(whole.Arms, summarise(arm, whole.Trials, rows))
	}
	if len(whole.Arms) > 0 {
		first := whole.Arms[0]
		whole.Resolved = first.Resolved
		whole.Scored = first.Resolved + first.Unresolved
		whole.Total = first.Total
	}
	return whole
}

// addOrigins replaces any earlier origin of the same id.
func (r *Report) addOrigins(origins []Origin) {
	for _, origin := range origins {
		r.Evaluations = slices.DeleteFunc(r.Evaluations, func(o Origin) bool { return o.ID == origin.ID })
		r.Evaluations = append(r.Evaluations, origin)
	}
}

// replace warns when it drops a score, since trying until a case passes flatters every rate.
func (r *Report) replace(place int, trial Trial) {
	if earlier := r.Trials[place]; earlier.Status.Scored() && earlier.Evaluation != trial.Evaluation {
		r.warn("%s was tried again in the arm %s: it was %s in %s, and counts as %s",
			trial.Case, trial.Arm, earlier.Status, earlier.Evaluation, trial.Status)
	}
	r.Trials[place] = trial
}

// mergeArms returns one arm of each name, and warns if the others of that name had other settings.
func (r *Report) mergeArms() []Arm {
	var arms []Arm
	for _, origin := range r.Evaluations {
		for _, arm := range origin.Arms {
			if i := slices.IndexFunc(arms, func(a Arm) bool { return a.Name == arm.Name }); i < 0 {
				arms = append(arms, arm)
			} else if !sameJSON(arms[i].Settings, arm.Settings) {
				r.warn("the arm %s did not have the same settings in every evaluation", arm.Name)
			}
		}
	}
	return arms
}

// warnOfDifferences warns of whatever else keeps the figures from being compared.
func (r *Report) warnOfDifferences(arms []Arm) {
	var environments []Environment
	for _, origin := range r.Evaluations {
		environments = append(environments, origin.Environments...)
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
			r.warn("the arm %s has only the published method's checks, "+
				"which accept patches that the other arms' reject", arm.Name)
		}
	}
	if !r.scoredAlike() {
		r.warn(unlikeCases)
	}
}

// scoredAlike reports whether a case that is scored in one arm is scored in all that have any score.
func (r *Report) scoredAlike() bool {
	arms := map[string]bool{}
	armsOfCase := map[string]int{}
	for _, trial := range r.Trials {
		if trial.Status.Scored() {
			arms[trial.Arm] = true
			armsOfCase[trial.Case]++
		}
	}
	for _, n := range armsOfCase {
		if n != len(arms) {
			return false
		}
	}
	return true
}

func (r *Report) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(r.Warnings, warning) {
		r.Warnings = append(r.Warnings, warning)
	}
}

func sameJSON(a, b json.RawMessage) bool { return compact(a) == compact(b) }

func compact(value json.RawMessage) string {
	var out bytes.Buffer
	_ = json.Compact(&out, value) // it has been decoded or encoded before, so it is valid
	return out.String()
}
