// Package report writes the output folder of a run, an evaluation or a night.
// Each has one page, which needs no script and no other file.
package report

import (
	"bytes"
	"embed"
	"encoding/json"
	"html/template"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/code-researcher/code-researcher/internal/text"
)

//go:embed assets
var assets embed.FS

// The functions return data and never markup, so the template escapes every string.
var templates = template.Must(template.New("report.html").Funcs(template.FuncMap{
	"counterexamples": counterexamples,
	"oldBugs":         oldBugs,
	"inputFile":       inputFile,
	"blocks":          blocks,
	"message":         splitMessage,
	"spans":           spans,
	"diff":            diffFiles,
	"suspects":        suspects,
	"duration":        duration,
	"indented":        indented,
	"count":           text.Count,
	"number":          func(n int) string { return humanize.Comma(int64(n)) },
}).ParseFS(assets, "assets/*"))

// renderPage fills in the template of one page.
func renderPage[View runView | evaluationView | digestView | TextPage](name string, view View) ([]byte, error) {
	var html bytes.Buffer
	if err := templates.ExecuteTemplate(&html, name, view); err != nil {
		return nil, err
	}
	return bytes.Map(visible, html.Bytes()), nil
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

func indented(settings json.RawMessage) (string, error) {
	encoded, err := json.MarshalIndent(settings, "", "  ")
	return string(encoded), err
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
