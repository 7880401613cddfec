// Package report writes the report.html of a run or of an evaluation: one page that needs no script and no other file.
package report

import (
	"embed"
	"html/template"
	"io"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
)

//go:embed assets
var assets embed.FS

// The functions return data and never markup, so the template escapes every string.
var layout = template.Must(template.New("report.html").Funcs(template.FuncMap{
	"blocks":   blocks,
	"spans":    spans,
	"diff":     diffFiles,
	"suspects": suspects,
	"duration": duration,
	"indented": indented,
	"count":    text.Count,
	"number":   func(n int) string { return humanize.Comma(int64(n)) },
}).ParseFS(assets, "assets/*"))

// Input is all that the page shows. Every string in it is untrusted.
type Input struct {
	Result runs.Result
	// Steps are in time order.
	Steps []runs.Step
	// Report may be nil.
	Report *crash.Report
	// Dossier is the crash's frames with their source and history, as plain text.
	Dossier string
}

// Render writes the page.
func Render(w io.Writer, in Input) error { return execute(w, "report.html", newView(in)) }

func execute[View any](w io.Writer, name string, view View) error {
	var html strings.Builder
	if err := layout.ExecuteTemplate(&html, name, view); err != nil {
		return err
	}
	_, err := io.WriteString(w, strings.Map(visible, html.String()))
	return err
}

// visible marks the characters that hide or reorder text, with which a diff could seem to say
// what it does not.
func visible(r rune) rune {
	switch {
	case r == '\r':
		return -1
	case r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)):
		return unicode.ReplacementChar
	}
	return r
}

func duration(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return "<1ms"
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(time.Second / 10).String()
	}
	return d.Round(time.Second).String()
}
