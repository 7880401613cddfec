package suite

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/eval"
	"github.com/code-researcher/code-researcher/internal/eval/score"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/starter/internal/suite/predictions"
)

// Ours names the arm that has the command's own settings.
const Ours = "ours"

// Comparisons lists what --compare takes.
var Comparisons = []string{
	Ours, "paper", "no-commit-search", "no-filter", "calls=N", "k=N", "synthesis-model=MODEL", string(score.StackFiles), string(score.FaultyFiles),
}

// Arm is one way of getting patches.
type Arm struct {
	Name     string
	Kind     score.Kind
	Settings config.Settings
	// patches holds another agent's tries, by bug.
	patches map[string][]string
}

// Compare returns the arm that differs from the base settings in the one named way.
func Compare(name string, base config.Settings) (Arm, error) {
	arm := Arm{Name: name, Kind: score.Research, Settings: base}
	s := &arm.Settings
	s.All = true
	key, value, _ := strings.Cut(name, "=")
	number, notNumber := strconv.Atoi(value)
	switch {
	case name == Ours:
	case name == "paper":
		s.Profile = "paper"
	case name == "no-commit-search":
		s.NoCommitSearch = true
	case name == "no-filter":
		s.NoFilter = true
	case key == "calls" && notNumber == nil:
		s.MaxCalls = number
	case key == "k" && notNumber == nil:
		// Each trajectory keeps the budget that it had.
		s.MaxTokens, s.MaxCost = s.MaxTokens/s.Trajectories*number, s.MaxCost/float64(s.Trajectories)*float64(number)
		s.Trajectories = number
	case key == "synthesis-model" && value != "":
		s.SynthesisModel = value
	case name == string(score.StackFiles) || name == string(score.FaultyFiles):
		arm.Kind, s.MaxCalls, s.Retries, s.NoFilter, s.NoReview, s.NoCommitSearch = score.Kind(name), 0, 0, true, true, true
		s.SynthesisTemperatures = []float32{s.Temperature} // at zero, the k samples would be one
	default:
		return arm, fault.Setup("there is no comparison %q; choose from %s", name, strings.Join(Comparisons, ", "))
	}
	if err := s.Check(); err != nil {
		return arm, fault.Setup("--compare %s: %w", name, err)
	}
	return arm, nil
}

// Predicted returns an arm for each agent in some files, each given as FILE or NAME=FILE.
// The warnings tell of predictions for bugs that are not among the known ones.
func Predicted(files []string, known []string, base config.Settings) (arms []Arm, warnings []string, err error) {
	for _, given := range files {
		name, path, named := strings.Cut(given, "=")
		if _, err := os.Stat(given); err == nil || !named {
			name, path = "", given
		}
		all, err := predictions.Read(path)
		if err != nil {
			return nil, nil, err
		}
		usable := slices.DeleteFunc(slices.Clone(all), func(p predictions.Prediction) bool { return !slices.Contains(known, p.Bug) })
		if len(usable) == 0 {
			return nil, nil, fault.Setup("no instance_id of %s, such as %q, names a case of the suite; %s", path, all[0].Bug, text.Suggest(all[0].Bug, known))
		} else if len(usable) < len(all) {
			warnings = append(warnings, fmt.Sprintf("left out %s of %s, for bugs that are not in the suite", text.Count(len(all)-len(usable), "prediction"), path))
		}
		for _, p := range usable {
			agent := text.Line(cmp.Or(name, p.Agent, filepath.Base(path)), 80)
			i := slices.IndexFunc(arms, func(a Arm) bool { return a.Name == agent })
			if i < 0 {
				i, arms = len(arms), append(arms, Arm{Name: agent, Kind: score.Predictions, Settings: base, patches: map[string][]string{}})
			}
			arms[i].patches[p.Bug] = append(arms[i].patches[p.Bug], p.Patch)
		}
	}
	return arms, warnings, nil
}

// tries is the most patches that the agent has for one bug.
func (a Arm) tries() (most int) {
	for _, patches := range a.patches {
		most = max(most, len(patches))
	}
	return most
}

// Workload says how much the arm may do for one case.
func (a Arm) Workload() score.Workload {
	s := a.Settings
	if !a.Kind.AsksModel() {
		return score.Workload{Trajectories: a.tries(), Patches: 1}
	}
	w := score.Workload{Trajectories: s.Trajectories, Patches: 1 + s.Retries, Tokens: s.MaxTokens / s.Trajectories, Context: s.ContextTokens}
	on := s.Switches()
	if !on.Retry {
		w.Patches = 1
	}
	w.Calls = s.MaxCalls + (w.Patches-1)*s.RetryCalls + w.Patches // research, and a synthesis for each patch
	if on.Filter {
		w.Calls += w.Patches
	}
	if on.Review {
		w.Reviews = 1
	}
	w.Calls += w.Reviews
	w.Prices = model.Prices{Input: s.PriceInput, Output: s.PriceOutput}
	w.SynthesisPrices = w.Prices
	// As in a run, the synthesis prices count only for a model other than the one that researches.
	if s.SynthesisPriceInput > 0 && cmp.Or(s.SynthesisModel, s.Model) != s.Model {
		w.SynthesisPrices = model.Prices{Input: s.SynthesisPriceInput, Output: s.SynthesisPriceOutput}
	}
	return w
}

// Store makes the arm a part of a plan. Every bug gets as many tries as the one with most: a missing try is a failed one.
func (a Arm) Store(ctx context.Context, blobs *store.Store, bugs []string) (arm eval.Arm, err error) {
	arm.Name, arm.Kind, arm.Lenient = a.Name, a.Kind, !a.Settings.Switches().ExtraChecks
	if a.Kind.AsksModel() {
		arm.Model = a.Settings.Model
		arm.Settings, err = json.Marshal(a.Settings)
		return arm, err
	}
	if arm.Settings, err = json.Marshal(a.Settings.Checking); err != nil || a.Kind == score.Preparation {
		return arm, err
	}
	arm.Patches = map[string][]store.Ref{}
	for _, bug := range bugs {
		arm.Patches[bug] = make([]store.Ref, a.tries())
		for i, diff := range a.patches[bug] {
			if arm.Patches[bug][i], err = blobs.Put(ctx, []byte(diff)); err != nil {
				return arm, err
			}
		}
	}
	return arm, nil
}
