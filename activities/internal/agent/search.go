package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/activities/internal/work"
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
	work.Task
	Action protocol.Action `json:"action"`
	Open   []string        `json:"open,omitempty"`
	Report store.Ref       `json:"report"`
}

// SearchResult refers to an action's result.
type SearchResult struct {
	Preview string    `json:"preview"`
	Result  store.Ref `json:"result"`
	work.Spent
}

// newEntry is a result that has yet to be added to the memory.
type newEntry struct {
	Action     string             `json:"action"`
	Result     string             `json:"result"`
	Definition *memory.Definition `json:"definition,omitempty"`
}

// Search carries out one action. A bad action is a result, which tells the model how to do better.
func (a *Agent) Search(ctx context.Context, in SearchInput) (result SearchResult, err error) {
	found, err := a.runAction(ctx, in)
	if mistake, bad := errors.AsType[*tools.BadAction](err); bad {
		found = tools.Answer{Text: mistake.Message}
	} else if err != nil {
		return result, err
	}
	entries := entriesOf(in.Action.String(), found)
	if result.Result, err = store.Save(ctx, a.Blobs, entries); err != nil {
		return result, err
	}
	result.Preview = text.Clip(entries[0].Result, work.MaxLine)
	result.Spent, err = a.Record(ctx, searchStep(entries, found))
	return result, err
}

func (a *Agent) runAction(ctx context.Context, in SearchInput) (tools.Answer, error) {
	if !tools.FindAction(in.Action.Name).Allowed(a.switches) {
		return tools.Answer{}, &tools.BadAction{Message: in.Action.Name + " is turned off for this run."}
	}
	report, err := store.Load[crash.Report](ctx, a.Blobs, in.Report)
	if err != nil {
		return tools.Answer{}, err
	}
	scope := tools.Scope{
		Open: in.Open, Marked: map[string][]int{},
		Results: a.Settings.Results, ContextLines: a.Settings.ContextLines, CommitLines: a.Settings.CommitLines,
	}
	for _, frame := range ownFrames(report) {
		scope.Marked[frame.File] = append(scope.Marked[frame.File], frame.Line)
	}
	searcher, release, err := a.searcher(ctx)
	if err != nil {
		return tools.Answer{}, err
	}
	defer release()
	return searcher.Do(ctx, tools.Action(in.Action), scope)
}

// entriesOf makes one entry for each definition of an answer, and one for the rest. There is always at least one.
func entriesOf(action string, found tools.Answer) []newEntry {
	var entries []newEntry
	for i, d := range found.Definitions {
		if slices.ContainsFunc(found.Definitions[:i], func(outer tools.Definition) bool { return outer.Contains(d) }) {
			continue
		}
		definition := &memory.Definition{File: d.File, Name: d.Name, Start: d.Start}
		entries = append(entries, newEntry{action, strings.TrimRight(d.Listing, "\n"), definition})
	}
	rest := newEntry{Action: action, Result: strings.TrimRight(found.Text, "\n")}
	// Lines that were read by number are open just as a definition is.
	if lines := found.Excerpt; lines != nil {
		name := fmt.Sprintf("lines %d to %d", lines.From, lines.To)
		rest.Definition = &memory.Definition{File: lines.File, Name: name}
	}
	// Beside definitions, a single line only says where they were found.
	if entries == nil || found.More || strings.Contains(rest.Result, "\n") {
		entries = append(entries, rest)
	}
	return entries
}

func searchStep(entries []newEntry, found tools.Answer) runs.Step {
	step := runs.Step{Kind: runs.Search, Summary: entries[0].Action, Detail: entries[0].Result}
	for _, entry := range entries {
		if entry.Definition != nil {
			step.Files = append(step.Files, entry.Definition.File)
		}
	}
	for _, match := range found.Matches {
		step.Files = append(step.Files, match.File)
	}
	slices.Sort(step.Files)
	step.Files = slices.Compact(step.Files)
	for _, commit := range found.Commits {
		step.Commits = append(step.Commits, commit.ID)
	}
	return step
}
