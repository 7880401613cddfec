package forge

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"slices"
	"strings"
	"text/template"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	"github.com/charmbracelet/x/ansi"

	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
)

// These limits keep a body under GitHub's 65,536 characters, even if spaces are put in all through it.
const (
	maxBlock    = 4000
	maxSpan     = 500
	maxConcerns = 15
)

// proseWidth fits a request's page, which does not wrap a block of code.
const proseWidth = 90

//go:embed description.md
var descriptionSource string

// In the template, all text from a model, a report or a repository goes through one of these functions.
var descriptionTemplate = template.Must(template.New("description").Funcs(template.FuncMap{
	"span":  func(s string) string { return span(s, maxSpan) },
	"code":  func(s string) string { return block(s, maxBlock) },
	"prose": func(s string) string { return block(wrap(s), maxBlock) },
}).Parse(descriptionSource))

type description struct {
	runs.Result
	Best runs.Candidate
	// Version is the patch's, and hides that of the result's format.
	Version             int
	Remark, Cause, Test string
	TestCheck           runs.Check
	Concerns            []runs.Concern
	MoreConcerns        int
	Closes              uint
}

// describe writes the body of a request, in Markdown.
func describe(ctx context.Context, run Run, result runs.Result, closes uint) (string, error) {
	best := result.Candidates[0]
	test, err := testOf(ctx, run.Ledger.Blobs, best)
	if err != nil {
		return "", err
	}
	result.Evidence = runs.Evidence(best.Judgement, best.Review) // the results of older releases lack it
	shown := min(len(best.Concerns), maxConcerns)
	var body strings.Builder
	err = descriptionTemplate.Execute(&body, description{
		Result: result, Best: best, Version: run.Version, Remark: run.Remark, Closes: closes,
		Cause: cmp.Or(best.Hypothesis, best.Message, best.Subject),
		Test:  test, TestCheck: best.Check(runs.RegressionTestCheck),
		Concerns: best.Concerns[:shown], MoreConcerns: len(best.Concerns) - shown,
	})
	return strings.TrimSpace(body.String()), err
}

// wrap makes text inert first, since a line's end could hide a part of what must be split.
func wrap(s string) string { return ansi.Wordwrap(inert(s), proseWidth, "") }

// testOf returns the parts of a candidate's diff that are not in its fix.
func testOf(ctx context.Context, blobs *store.Store, c runs.Candidate) (string, error) {
	if c.Fix == "" || c.Fix == c.Patch {
		return "", nil
	}
	whole, err := diffsByFile(ctx, blobs, c.Patch)
	if err != nil {
		return "", err
	}
	fix, err := diffsByFile(ctx, blobs, c.Fix)
	if err != nil {
		return "", err
	}
	tests := slices.DeleteFunc(whole, func(diff string) bool { return slices.Contains(fix, diff) })
	return text.Decode([]byte(strings.Join(tests, ""))), nil
}

func diffsByFile(ctx context.Context, blobs *store.Store, patch store.Ref) ([]string, error) {
	content, err := blobs.Get(ctx, patch)
	if err != nil {
		return nil, err
	}
	files, _, err := gitdiff.Parse(bytes.NewReader(content))
	var diffs []string
	for _, file := range files {
		diffs = append(diffs, file.String())
	}
	return diffs, err
}
