// Package page writes report.html: one page that needs no script and no other file.
package page

import (
	"html/template"
	"io"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/record"
)

// Input is all that the page shows. Every string in it is untrusted.
type Input struct {
	Result record.Result
	// Steps are in time order.
	Steps []record.Step
	// Report may be nil.
	Report *crash.Report
	// Dossier is the crash's frames with their source and history, as plain text.
	Dossier string
}

// Render writes the page.
func Render(w io.Writer, in Input) error {
	return template.Must(template.New("").Parse(`<!doctype html><meta charset="utf-8"><title>{{.Title}}</title><h1>{{.Title}}</h1><p>{{.Summary}}</p>`)).Execute(w, in.Result)
}
