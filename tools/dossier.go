package tools

import (
	"fmt"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/text"
)

const (
	// maxDossier is the bytes in about 5,000 tokens of code.
	maxDossier = 15_000
	maxSubject = 120
)

// A Dossier is what a repository says about a crash before anyone has thought about it.
type Dossier struct {
	Suspects  []Suspect `json:"suspects"`
	PastFixes []PastFix `json:"past_fixes"`
	// Notes say what could not be looked at.
	Notes []string `json:"notes"`
}

// A Suspect is a frame of the report, found in the repository.
type Suspect struct {
	Stack    string `json:"stack"` // the label of the frame's stack
	Function string `json:"function"`
	File     string `json:"file"`
	// Line is the report's line, or the definition's if the report gives none that fits.
	Line   int    `json:"line"`
	Source string `json:"source"` // numbered lines around Line
	// Start and End are the first and last lines of the definition.
	Start int `json:"start"`
	End   int `json:"end"`
	// Note says why the place is in doubt.
	Note string `json:"note,omitempty"`
	// Commits last changed the lines of Source. That of Line comes first, then the newest.
	Commits []Change `json:"commits"`

	sourceLines lineRange // the lines that Source shows
}

// A Change is a commit that last changed some lines.
type Change struct {
	Commit  string `json:"commit"`
	Date    string `json:"date"`
	Subject string `json:"subject"`
	Lines   string `json:"lines,omitempty"` // such as "3, 7-9"
	// Boundary says that the history at hand starts with this commit, so the lines may be much older.
	Boundary bool `json:"boundary,omitempty"`
}

// A PastFix is a commit whose message reads like a fix, and whose message or changed lines name a suspect.
type PastFix struct {
	Change
	Function string `json:"function"`
}

// WithoutHistory returns the dossier with nothing in it that comes from commits.
func (d Dossier) WithoutHistory() Dossier {
	if len(d.Suspects) == 0 {
		return d
	}
	bare := Dossier{Suspects: slices.Clone(d.Suspects)}
	for i := range bare.Suspects {
		bare.Suspects[i].Commits = nil
	}
	return bare
}

// Text writes the dossier for a person or a model to read, in at most about 5,000 tokens.
func (d Dossier) Text() string {
	footer := d.footer()
	var out strings.Builder
	boundaryShown := false
	for i, suspect := range d.Suspects {
		// In an imported history every line is the import's, which is worth saying once.
		if len(suspect.Commits) == 1 && suspect.Commits[0].Boundary {
			if boundaryShown {
				suspect.Commits = nil
			}
			boundaryShown = true
		}
		section := suspect.text()
		if out.Len()+len(section)+len(footer) > maxDossier {
			fmt.Fprintf(&out, "[%s left out]\n\n", text.Count(len(d.Suspects)-i, "more frame"))
			break
		}
		out.WriteString(section)
	}
	return text.Decode([]byte(strings.TrimSpace(out.String() + footer)))
}

// footer writes the past fixes and the notes, which are never left out.
func (d Dossier) footer() string {
	var out strings.Builder
	if len(d.PastFixes) > 0 {
		out.WriteString("Past fixes that mention these functions:\n")
	}
	for _, fix := range d.PastFixes {
		fmt.Fprintf(&out, "  %s (%s)\n", fix.line(), text.Clip(fix.Function, maxSubject))
	}
	for _, note := range d.Notes {
		out.WriteString(note + "\n")
	}
	return out.String()
}

func (s Suspect) text() string {
	extent := fmt.Sprintf("part of lines %d-%d", s.Start, s.End)
	if s.sourceLines == (lineRange{s.Start, s.End}) {
		extent = "whole"
	}
	out := fmt.Sprintf("%s at %s:%d (stack: %s; %s)\n", text.Clip(s.Function, maxLine), s.File, s.Line, s.Stack, extent)
	if s.Note != "" {
		out += s.Note + "\n"
	}
	out += s.Source
	for _, change := range s.Commits {
		out += fmt.Sprintf("  Lines %s last changed in %s\n", change.Lines, change.line())
	}
	return out + "\n"
}

func (c Change) line() string {
	line := Commit{ID: c.Commit, Date: c.Date, Subject: text.Clip(c.Subject, maxSubject)}.line()
	if c.Boundary {
		line += " (only the start of this history: a first commit, an import or a shallow clone's end)"
	}
	return line
}
