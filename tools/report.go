package tools

import (
	"context"
	"errors"
	"io"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
)

// A Report is one crash: its title, its kind, its stacks and its text.
type Report = crash.Report

// A Stack lists a report's calls from the innermost outwards. Its Label is "crash", "freed", "allocated" and so on.
type Stack = crash.Stack

// A Frame is one call in a Stack. Its Function, its File or both are empty when the report does not give them.
type Frame = crash.Frame

// A Class groups the symptoms that one bug may show from run to run, such as "bad-access", "leak" or "hang".
type Class = crash.Class

// A Rating is a crash's Severity, with the reason for it and whether the crash is a matter of memory safety.
type Rating = crash.Rating

// A Severity is "low", "medium" or "high", and a greater one is worse. It does not say if a crash can be exploited.
type Severity = crash.Severity

// ErrNoCrash is ParseReport's error for a log that holds no crash.
var ErrNoCrash = crash.ErrNoCrash

// ParseReport returns the first crash in a log of any size: the report of a sanitizer, valgrind, a debugger or the
// kernel, a failed assertion or a fatal signal. It needs no repository.
func ParseReport(log io.Reader) (*Report, error) { return crash.Parse(log) }

// TriageResult is what a report says. It has a dossier only if a repository was named.
type TriageResult struct {
	Title      string  `json:"title"`
	Kind       string  `json:"kind"`
	Severity   Rating  `json:"severity,omitzero"`
	GuiltyFile string  `json:"guilty_file,omitempty"`
	Frames     []Frame `json:"frames"`
	Stacks     []Stack `json:"stacks"`
	// Incomplete says that the log ends before the report's stack.
	Incomplete bool `json:"incomplete,omitempty"`
	*Dossier
}

// Triage reads the first report in a log, and looks it up in the repository if options name one.
// name is what an error calls the log.
func Triage(ctx context.Context, options Options, name string, log io.Reader) (TriageResult, error) {
	report, err := ParseReport(log)
	if errors.Is(err, ErrNoCrash) {
		return TriageResult{}, fault.Setup("%s holds no crash report; give the plain text of a report by a sanitizer, "+
			"valgrind, a debugger or the kernel, a failed assertion or a fatal signal, from its first line", name)
	}
	if err != nil {
		return TriageResult{}, fault.Setup("%v; check the path of the report", err)
	}
	var dossier *Dossier
	if options.Repo != "" {
		if dossier, err = localizeAndTriage(ctx, options, report); err != nil {
			return TriageResult{}, err
		}
	}
	return TriageResult{
		Title:      report.Title,
		Kind:       report.Kind,
		Severity:   report.Rate(),
		GuiltyFile: report.GuiltyFile,
		// These are never nil, so that JSON has empty lists and not null.
		Frames:     append([]Frame{}, report.Frames()...),
		Stacks:     append([]Stack{}, report.Stacks...),
		Incomplete: report.Incomplete,
		Dossier:    dossier,
	}, nil
}

// localizeAndTriage rewrites the report's paths to the repository's, and returns its dossier.
func localizeAndTriage(ctx context.Context, options Options, report *Report) (*Dossier, error) {
	searcher, err := Open(ctx, options)
	if err != nil {
		return nil, err
	}
	report.Localize(searcher.Files())
	dossier, err := searcher.Triage(ctx, report)
	return &dossier, errors.Join(err, searcher.Close())
}
