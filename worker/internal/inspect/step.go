package inspect

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// reader follows the references in one step's input and result. If one cannot be followed, the page says so and
// shows the rest.
type reader struct {
	ctx      context.Context
	step     *step
	ledger   runs.Ledger
	sections []report.Section
}

// readers holds, by an activity's name, what there is to show beyond its input and its result.
var readers = map[string]func(*reader){
	"Analyse":         modelCall(runs.Analysis),
	"Filter":          modelCall(runs.Filter),
	"Synthesise":      modelCall(runs.Synthesis),
	"Challenge":       modelCall(runs.Challenging),
	"Review":          modelCall(runs.Reviewing),
	"Brief":           (*reader).brief,
	"BriefChallenger": (*reader).brief,
	"Reconsider":      (*reader).objection,
	"Search":          (*reader).search,
	"Experiment":      (*reader).experiment,
	"Build":           (*reader).build,
	"BuildOnHost":     (*reader).build,
	"Reproduce":       (*reader).baseline,
	"ReproduceAgain":  (*reader).baseline,
	"BuildPatch":      (*reader).judgement,
	"Judge":           (*reader).judgement,
	"Replay":          (*reader).replay,
	"CrossExamine":    (*reader).crossExamination,
	"Conclude":        (*reader).conclusion,
}

func (s *step) title() string {
	if s.summary == "" {
		return s.kind
	}
	return s.summary
}

// sections returns all that is kept of a step.
func (s *step) sections(ctx context.Context, blobs *store.Store) []report.Section {
	r := &reader{ctx: ctx, step: s}
	r.ledger = runs.Ledger{Blobs: blobs, ID: inputOf[activities.Task](r).Run}
	if s.ended {
		r.add("Failure", s.problem())
	} else {
		r.addAs(report.Prose, "Not ended", "This step has not ended. Load the page again when it has.")
		r.add("Its last failure", s.problem())
	}
	if read, known := readers[s.kind]; known {
		read(r)
	}
	raw := report.Folded
	if !slices.ContainsFunc(r.sections, func(section report.Section) bool { return section.Text != "" }) {
		raw = ""
	}
	r.addAs(raw, "The input in the history", indent(s.input))
	r.addAs(raw, "The result in the history", indent(s.result))
	return r.sections
}

func (r *reader) add(title, text string) { r.addAs("", title, text) }

func (r *reader) addAs(form report.Form, title, text string) {
	r.sections = append(r.sections, report.Section{Title: title, Text: text, Form: form})
}

func (r *reader) check(err error) {
	if err != nil {
		r.add("A part cannot be read", err.Error())
	}
}

func inputOf[T any](r *reader) T {
	value, err := decode[T](r.step.input)
	r.check(err)
	return value
}

// resultOf returns the zero value for a step that has no result.
func resultOf[T any](r *reader) T {
	value, err := decode[T](r.step.result)
	r.check(err)
	return value
}

func load[T any](r *reader, ref store.Ref) T {
	value, err := store.Load[T](r.ctx, r.ledger.Blobs, ref)
	r.check(err)
	return value
}

func indent(encoded []byte) string {
	var indented bytes.Buffer
	if err := json.Indent(&indented, encoded, "", "  "); err != nil {
		return string(encoded)
	}
	return indented.String()
}
