package activities

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/protocol"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/memory"
	"github.com/code-researcher/code-researcher/tools"
)

// SearchInput asks for one of the model's actions.
type SearchInput struct {
	Task
	Action protocol.Action `json:"action"`
	Open   []string        `json:"open,omitempty"`
	Report store.Ref       `json:"report"`
}

// SearchResult refers to an action's result.
type SearchResult struct {
	Preview string    `json:"preview"`
	Result  store.Ref `json:"result"`
	Spent
}

// finding is one future entry of the memory.
type finding struct {
	Action     string             `json:"action"`
	Result     string             `json:"result"`
	Definition *memory.Definition `json:"definition,omitempty"`
}

// Search carries out one action. A bad action is a result, which tells the model how to do better.
func (a *Activities) Search(ctx context.Context, in SearchInput) (SearchResult, error) {
	return attempt(ctx, a, in.Task, func(ctx context.Context, w *work) (result SearchResult, err error) {
		answered, err := w.search(ctx, in)
		mistake, bad := errors.AsType[*tools.BadAction](err)
		if bad {
			answered = tools.Answer{Text: mistake.Message}
		} else if err != nil {
			return result, err
		}
		findings, step := digest(in.Action, answered, bad)
		if result.Result, err = store.Save(ctx, w.blobs, findings); err != nil {
			return result, err
		}
		result.Preview = text.Clip(step.Detail, 2*maxSummary)
		result.Spent, err = w.log(ctx, step)
		return result, err
	})
}

func (w *work) search(ctx context.Context, in SearchInput) (tools.Answer, error) {
	if !tools.FindAction(in.Action.Name).Allowed(w.Settings.Switches()) {
		return tools.Answer{}, &tools.BadAction{Message: in.Action.Name + " is turned off for this run."}
	}
	report, err := store.Load[crash.Report](ctx, w.blobs, in.Report)
	if err != nil {
		return tools.Answer{}, err
	}
	scope := tools.Scope{
		Open: in.Open, Marked: map[string][]int{},
		Results: w.Settings.Results, ContextLines: w.Settings.ContextLines, CommitLines: w.Settings.CommitLines,
	}
	for _, stack := range report.Stacks {
		for _, frame := range stack.Frames {
			if frame.InRepo && !frame.Runtime {
				scope.Marked[frame.File] = append(scope.Marked[frame.File], frame.Line)
			}
		}
	}
	searcher, release, err := w.searcher(ctx)
	if err != nil {
		return tools.Answer{}, err
	}
	defer release()
	return searcher.Do(ctx, tools.Action(in.Action), scope)
}

func digest(asked protocol.Action, answered tools.Answer, bad bool) ([]finding, runs.Step) {
	var findings []finding
	action := asked.String()
	step := runs.Step{Kind: runs.Search, Summary: action}
	for i, d := range answered.Definitions {
		if slices.ContainsFunc(answered.Definitions[:i], func(outer tools.Definition) bool { return outer.Contains(d) }) {
			continue
		}
		findings = append(findings, finding{action, strings.TrimRight(d.Listing, "\n"), &memory.Definition{File: d.File, Name: d.Name, Start: d.Start}})
		step.Files = append(step.Files, d.File)
	}
	// Beside definitions, a single line only says where they were found.
	if rest := strings.TrimRight(answered.Text, "\n"); findings == nil || answered.More || strings.Contains(rest, "\n") {
		findings = append(findings, finding{Action: action, Result: rest})
	}
	if asked.Name == "read_lines" && !bad {
		// Lines that were read by number are open just as a definition is.
		findings[0].Definition = &memory.Definition{File: asked.Args[0], Name: "lines " + strings.Join(asked.Args[1:], " to ")}
		step.Files = append(step.Files, asked.Args[0])
	}
	for _, match := range answered.Matches {
		step.Files = append(step.Files, match.File)
	}
	for _, commit := range answered.Commits {
		step.Commits = append(step.Commits, commit.ID)
	}
	slices.Sort(step.Files)
	step.Files, step.Detail = slices.Compact(step.Files), findings[0].Result
	return findings, step
}
