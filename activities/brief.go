package activities

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/memory"
	"github.com/code-researcher/code-researcher/tools"
)

// The opening is sent with every call, so each of its parts is bounded.
const (
	maxExhibits = 3
	maxAdvice   = 8000
)

// frameAddress matches the address of a sanitizer's frame that has a name, which tells a model nothing and costs ten tokens.
var frameAddress = regexp.MustCompile(`(?m)^(\s*#\d+ )0x[0-9a-f]+ in `)

// BriefInput asks for the memory that every trajectory starts from.
type BriefInput struct {
	Task
	Baseline runs.Baseline `json:"baseline"`
}

// BriefResult refers to that memory, and to the dossier in it.
type BriefResult struct {
	Memory  store.Ref `json:"memory"`
	Dossier store.Ref `json:"dossier,omitempty"`
}

type opening struct {
	Case                 config.Pinned
	Baseline             runs.Baseline
	Report               crash.Report
	Exhibits, Given      []exhibit
	Dossier, Notes, Hint string
}

// Brief indexes the commit and gathers what can be known about the crash without a model.
func (a *Activities) Brief(ctx context.Context, in BriefInput) (BriefResult, error) {
	return attempt(ctx, a, in.Task, func(ctx context.Context, w *work) (result BriefResult, err error) {
		facts, err := w.gather(ctx, in.Baseline)
		if err != nil {
			return result, err
		}
		if facts.Given, err = w.given(ctx, facts); err != nil {
			return result, err
		}
		remembered := &memory.Memory{}
		if revision := w.Revision; revision != nil {
			if remembered, err = w.recall(ctx, Knowledge{Memory: revision.Candidate.Memory}); err != nil {
				return result, err
			}
			remembered.Learn(proposal(revision.Candidate), render("revision.md", text.Clip(revision.Comment, maxAdvice)))
		}
		remembered.Opening = memory.Measure(render("opening.md", facts))
		if result.Memory, err = store.Save(ctx, w.blobs, remembered); err != nil {
			return result, err
		}
		if result.Dossier, err = w.blobs.Put(ctx, []byte(facts.Dossier)); err != nil {
			return result, err
		}
		_, err = w.log(ctx, runs.Step{Kind: runs.Triage, Summary: "indexed the commit and read the report"})
		return result, err
	})
}

func (w *work) gather(ctx context.Context, baseline runs.Baseline) (facts opening, err error) {
	facts = opening{Case: w.Case, Baseline: baseline, Hint: text.Clip(w.Settings.Hint, maxAdvice)}
	if facts.Report, err = store.Load[crash.Report](ctx, w.blobs, baseline.Report); err != nil {
		return facts, err
	}
	facts.Report.Text = frameAddress.ReplaceAllString(facts.Report.Text, "$1")
	if facts.Dossier, err = w.dossier(ctx, &facts.Report); err != nil {
		return facts, err
	}
	notes, err := w.blobs.Get(ctx, w.Case.Files[w.Case.Notes].Content)
	if err != nil {
		return facts, err
	}
	facts.Notes = text.Clip(text.Printable(text.Decode(notes)), maxAdvice)
	harness := w.Case.Harness()
	harness = harness[:min(len(harness), maxExhibits)]
	for i, name := range append(harness, w.Case.Input[:min(len(w.Case.Input), maxExhibits)]...) {
		content, err := w.blobs.Get(ctx, w.Case.Files[name].Content)
		if err != nil {
			return facts, err
		}
		if i < len(harness) {
			facts.Exhibits = append(facts.Exhibits, showHarness(name, content))
		} else {
			facts.Exhibits = append(facts.Exhibits, showInput(name, content))
		}
	}
	return facts, nil
}

func (w *work) dossier(ctx context.Context, report *crash.Report) (string, error) {
	searcher, release, err := w.searcher(ctx)
	if err != nil {
		return "", err
	}
	defer release()
	if w.WholeIndexes && !w.Settings.NoCommitSearch {
		if err := searcher.Index(ctx); err != nil {
			return "", err
		}
	}
	if w.Settings.Paper() || w.GivenStack || w.GivenFiles != nil {
		return "", nil
	}
	dossier, err := searcher.Triage(ctx, report)
	if err != nil {
		return "", err
	} else if w.Settings.NoCommitSearch {
		return dossier.WithoutHistory().Text(), nil
	}
	cause, err := w.cause(ctx, searcher)
	return dossier.Text() + cause, err
}

// cause shows the commit that a bisection blames. It may be from another tree than the one being repaired.
func (w *work) cause(ctx context.Context, searcher *tools.Searcher) (string, error) {
	if w.Cause == nil {
		return "", nil
	}
	named := fmt.Sprintf("\n\nA bisection, which can be wrong, found that the crash began with commit %.12s (%s).",
		text.Line(w.Cause.ID, maxSummary), text.Line(w.Cause.Subject, maxSummary))
	shown, err := searcher.Do(ctx, tools.Action{Name: "show_commit", Args: []string{w.Cause.ID}}, tools.Scope{CommitLines: w.Settings.CommitLines / 3})
	if _, absent := errors.AsType[*tools.BadAction](err); absent {
		return named + " It is not in this history.", nil
	}
	return named + "\n" + shown.Text, err
}
