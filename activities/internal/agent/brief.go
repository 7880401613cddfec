package agent

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"

	"github.com/code-researcher/code-researcher/activities/internal/prompts"
	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/filekind"
	"github.com/code-researcher/code-researcher/internal/kernel/syz"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/terse"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/memory"
)

// The opening is sent with every call, so each of its parts is bounded.
const (
	maxExhibits = 3
	maxAdvice   = 8000
)

// frameAddress matches the address of a sanitizer's frame that has a name.
// It tells a model nothing, and costs ten tokens.
var frameAddress = regexp.MustCompile(`(?m)^(\s*#\d+ )0x[0-9a-f]+ in `)

// BriefInput asks for the memory that every trajectory starts from.
type BriefInput struct {
	work.Task
	Baseline runs.Baseline `json:"baseline"`
	// Backport, if set, is a cherry-pick that the model is to finish.
	Backport *runs.Backport `json:"backport,omitempty"`
}

// BriefResult refers to that memory, and to the dossier that it holds a part of.
type BriefResult struct {
	Memory  store.Ref `json:"memory"`
	Dossier store.Ref `json:"dossier,omitempty"`
	// LaterChange is that of the run's result.
	LaterChange string `json:"later_change,omitempty"`
}

// opening is what the model's first message is made from.
type opening struct {
	Case                 config.Pinned
	Baseline             runs.Baseline
	Report               crash.Report
	Exhibits, Given      []exhibit
	Dossier, Notes, Hint string
	Backport             *carriedFix
	OtherCrashes         []string
	// wholeDossier is for the report.
	wholeDossier string
}

// Brief indexes the commit and gathers what can be known about the crash without a model.
func (a *Agent) Brief(ctx context.Context, in BriefInput) (result BriefResult, err error) {
	facts, err := a.gatherFacts(ctx, in.Baseline)
	if err != nil {
		return result, err
	}
	if facts.Backport, err = a.showBackport(ctx, in.Backport); err != nil {
		return result, err
	}
	mem, err := a.firstMemory(ctx)
	if err != nil {
		return result, err
	}
	mem.Opening = memory.Measure(prompts.Render("opening.md", facts))
	if result.Memory, err = store.Save(ctx, a.Blobs, mem); err != nil {
		return result, err
	}
	if err := a.adoptPatch(ctx, mem); err != nil {
		return result, err
	}
	if result.Dossier, err = a.Blobs.Put(ctx, []byte(facts.wholeDossier)); err != nil {
		return result, err
	}
	if result.LaterChange, err = a.laterChange(ctx, facts.Report); err != nil {
		return result, err
	}
	step := runs.Step{Kind: runs.Triage, Summary: "indexed the commit and read the report"}
	if result.LaterChange != "" {
		step.Warnings = []string{result.LaterChange}
	}
	_, err = a.Record(ctx, step)
	return result, err
}

// firstMemory is empty, unless the run revises an earlier run's patch.
func (a *Agent) firstMemory(ctx context.Context) (*memory.Memory, error) {
	if a.Revision == nil {
		return &memory.Memory{}, nil
	}
	comment := text.Clip(a.Revision.Comment, maxAdvice)
	return a.memoryAfter(ctx, a.Revision.Candidate, prompts.Render("revision.md", comment))
}

func (a *Agent) gatherFacts(ctx context.Context, baseline runs.Baseline) (facts opening, err error) {
	facts = opening{Case: a.Case, Baseline: baseline, Hint: text.Clip(a.Settings.Hint, maxAdvice)}
	if facts.Report, err = store.Load[crash.Report](ctx, a.Blobs, baseline.Report); err != nil {
		return facts, err
	}
	if a.switches.Dossier {
		facts.Report.Text = terse.Output([]byte(facts.Report.Text), len(facts.Report.Text))
	} else {
		facts.Report.Injection = ""
	}
	facts.Report.Text = frameAddress.ReplaceAllString(facts.Report.Text, "$1")
	dossier, err := a.dossier(ctx, &facts.Report)
	if err != nil {
		return facts, err
	}
	facts.Dossier = dossier.short
	facts.wholeDossier = dossier.whole
	notes, err := a.Blobs.Get(ctx, a.Case.Files[a.Case.Notes].Content)
	if err != nil {
		return facts, err
	}
	facts.Notes = text.Clip(text.Printable(text.Decode(notes)), maxAdvice)
	facts.OtherCrashes = a.otherCrashes(baseline)
	harness, err := a.harnessExhibits(ctx)
	if err != nil {
		return facts, err
	}
	inputs, err := a.inputExhibits(ctx, baseline.Minimised)
	if err != nil {
		return facts, err
	}
	facts.Exhibits = slices.Concat(harness, inputs)
	facts.Given, err = a.givenFiles(ctx, facts)
	return facts, err
}

// otherCrashes lists the other titles that the bug has had, here or where it was reported.
func (a *Agent) otherCrashes(baseline runs.Baseline) []string {
	if !a.switches.Dossier {
		return nil
	}
	titles := slices.Compact(slices.Sorted(slices.Values(slices.Concat(baseline.OtherCrashes, a.Case.OtherTitles))))
	return slices.DeleteFunc(titles, func(title string) bool { return title == baseline.Title })
}

// harnessExhibits shows what makes the crash happen. Of syzkaller's C, that is the calls and not the helpers.
func (a *Agent) harnessExhibits(ctx context.Context) ([]exhibit, error) {
	if a.Case.Kernel == nil || !a.switches.Dossier {
		return a.exhibits(ctx, a.harness(), showHarness)
	}
	var program []string
	calls := syz.Calls
	if name := a.Case.Kernel.SyzProgram; name != "" {
		program = []string{name}
		calls = syz.BareCalls
	}
	return a.exhibits(ctx, append(program, a.harness()...), func(name string, content []byte) exhibit {
		shown := calls(content)
		if len(shown) < len(content) {
			name += " (without syzkaller's helpers)"
		}
		return showHarness(name, shown)
	})
}

// harness names the files beside the case file that make the reproducer. Source that only a script or a pattern
// names is among them too, except in the published method.
func (a *Agent) harness() []string {
	names := a.Case.Harness()
	if !a.switches.Dossier || a.Case.Kernel != nil {
		return names
	}
	for _, name := range slices.Sorted(maps.Keys(a.Case.Files)) {
		isSource := path.Dir(name) == "." && filekind.ByName(name).HoldsC()
		isData := slices.Contains(a.Case.Input, name) || a.Case.Corpus == "."
		if isSource && !isData && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// inputExhibits shows the case's inputs. A minimised one comes first, and stands for its original.
func (a *Agent) inputExhibits(ctx context.Context, small runs.Minimised) ([]exhibit, error) {
	if small.Input == "" {
		return a.exhibits(ctx, a.Case.Input, showInput)
	}
	content, err := a.Blobs.Get(ctx, small.Input)
	if err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(slices.Clone(a.Case.Input), func(name string) bool { return name == small.Name })
	shown, err := a.exhibits(ctx, others[:min(len(others), maxExhibits-1)], showInput)
	return slices.Insert(shown, 0, showInput(small.Name+" after minimising", content)), err
}

// exhibits shows the first few of some files of the case.
func (a *Agent) exhibits(ctx context.Context, names []string, show func(string, []byte) exhibit) ([]exhibit, error) {
	var shown []exhibit
	for _, name := range names[:min(len(names), maxExhibits)] {
		content, err := a.Blobs.Get(ctx, a.Case.Files[name].Content)
		if err != nil {
			return nil, err
		}
		shown = append(shown, show(name, content))
	}
	return shown, nil
}
