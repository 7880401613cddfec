package activities

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"unicode/utf8"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/record"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/memory"
)

// The opening is sent with every call, so each of its parts is bounded.
const (
	maxExhibits  = 3
	maxHarness   = 8000
	maxInputText = 2000
	maxInputDump = 256
	maxAdvice    = 8000
)

// BriefInput asks for the memory that every trajectory starts from.
type BriefInput struct {
	Task
	Baseline record.Baseline `json:"baseline"`
}

// BriefResult refers to that memory, and to the dossier in it.
type BriefResult struct {
	Memory  store.Ref `json:"memory"`
	Dossier store.Ref `json:"dossier,omitempty"`
}

type opening struct {
	Case                 config.Pinned
	Baseline             record.Baseline
	Report               crash.Report
	Exhibits             []exhibit
	Dossier, Notes, Hint string
}

type exhibit struct{ Heading, Body string }

// Brief indexes the commit and gathers what can be known about the crash without a model.
func (a *Activities) Brief(ctx context.Context, in BriefInput) (BriefResult, error) {
	return attempt(ctx, a, in.Task, func(ctx context.Context, w *work) (result BriefResult, err error) {
		facts, err := w.gather(ctx, in.Baseline)
		if err != nil {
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
		_, err = w.log(ctx, record.Step{Kind: record.Triage, Summary: "indexed the commit and read the report"})
		return result, err
	})
}

func (w *work) gather(ctx context.Context, baseline record.Baseline) (facts opening, err error) {
	facts = opening{Case: w.Case, Baseline: baseline, Hint: text.Clip(w.Settings.Hint, maxAdvice)}
	if facts.Report, err = store.Load[crash.Report](ctx, w.blobs, baseline.Report); err != nil {
		return facts, err
	}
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
	if w.Settings.Paper() {
		return "", nil
	}
	dossier, err := searcher.Triage(ctx, report)
	if w.Settings.NoCommitSearch {
		dossier.PastFixes = nil
		for i := range dossier.Suspects {
			dossier.Suspects[i].Commits = nil
		}
	}
	return dossier.Text(), err
}

// longLiteral matches the data that generated reproducers carry: one long string, or many side by side.
var longLiteral = regexp.MustCompile(`(?:"(?:[^"\\\n]|\\.)*"\s*)+`)

func showHarness(name string, content []byte) exhibit {
	const maxLiteral = 256
	if bytes.IndexByte(content, 0) >= 0 {
		return showInput(name, content)
	}
	source := longLiteral.ReplaceAllStringFunc(text.Printable(text.Decode(content)), func(literal string) string {
		if len(literal) <= maxLiteral {
			return literal
		}
		return fmt.Sprintf(`%s" /* %d more characters */`, text.Clip(literal, maxLiteral/2), len(literal)-maxLiteral/2)
	})
	return exhibit{name + ", which is outside the repository and cannot be changed:", text.Ends(source, maxHarness)}
}

// showInput shows every byte for what it is, since a missing line end or a NUL is often the point.
func showInput(name string, content []byte) exhibit {
	heading := fmt.Sprintf("The input %s, %s", name, text.Count(len(content), "byte"))
	if utf8.Valid(content) && bytes.IndexByte(content, 0) < 0 {
		if plain := string(content); text.Printable(plain) == plain && bytes.HasSuffix(content, []byte("\n")) {
			return exhibit{heading + ":", text.Ends(plain, maxInputText)}
		}
		return exhibit{heading + ", as a C string:", text.Ends(strconv.Quote(string(content)), maxInputText)}
	}
	if len(content) > maxInputDump {
		heading, content = fmt.Sprintf("%s, of which the first %d are", heading, maxInputDump), content[:maxInputDump]
	}
	return exhibit{heading + ":", hex.Dump(content)}
}
