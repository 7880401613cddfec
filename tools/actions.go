package tools

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/protocol"
	"github.com/code-researcher/code-researcher/internal/text"
)

// ActionSpec describes one of the model's actions.
type ActionSpec struct {
	Name   string
	Params []Param
	Effect Effect

	// prompt teaches the action to the model, with {results} for the value of --results.
	// extraPrompt is added when Switches.ExtraActions is on.
	prompt, extraPrompt string
	// extra and history name the switches that the action needs.
	extra, history bool
	search         func(*request, context.Context, []string) (Answer, error)
}

// Param is one of an action's arguments.
type Param struct {
	Name     string
	Optional bool
}

// Effect says what an action does, and so where it is carried out.
type Effect int

const (
	// Searches is the effect of an action that Searcher.Do answers. Each is one activity on the research queue.
	Searches Effect = iota
	// ClosesDefinition changes only the trajectory's memory.
	ClosesDefinition
	// EndsResearch moves the trajectory on to writing its patch.
	EndsResearch
)

var pathPrefix = Param{Name: "path prefix", Optional: true}

// actions is the one table of the model's actions, in the order in which the prompt lists them.
// The prompt, the reading of replies and the MCP server's tools all come from it.
var actions = []ActionSpec{
	{
		Name:   "search_definition",
		Params: []Param{{Name: "file", Optional: true}, {Name: "symbol"}},
		prompt: "`search_definition(\"symbol\")` or `search_definition(\"path/file.c\", \"symbol\")` opens the whole " +
			"definition of a function, struct, union, enum, macro, typedef or global, with line numbers. " +
			"One of over 400 lines is cut to the parts near the report's lines.",
		search: (*request).searchDefinition,
	},
	{
		Name:   "search_code",
		Params: []Param{{Name: "regex"}, pathPrefix},
		prompt: "`search_code(\"regex\")` shows up to {results} matching lines with their context, " +
			"nearest to the crash first.",
		extraPrompt: " A second argument keeps to a file or folder, and for one file lists more.",
		search:      (*request).searchCode,
	},
	{
		Name:        "search_commits",
		Params:      []Param{{Name: "regex"}, pathPrefix},
		prompt:      "`search_commits(\"regex\")` shows up to {results} commits whose message or changed lines match.",
		extraPrompt: " A second argument keeps to a file or folder.",
		history:     true,
		search:      (*request).searchCommits,
	},
	{
		Name:   "find_references",
		Params: []Param{{Name: "symbol"}, pathPrefix},
		prompt: "`find_references(\"symbol\")` lists the nearest uses of a name, one line each, " +
			"with the function that each is in. A second argument keeps to a file or folder.",
		extra:  true,
		search: (*request).findReferences,
	},
	{
		Name:   "read_lines",
		Params: []Param{{Name: "file"}, {Name: "from"}, {Name: "to"}},
		prompt: "`read_lines(\"path/file.c\", 10, 60)` shows any lines of a file, such as its includes.",
		extra:  true,
		search: (*request).readLines,
	},
	{
		Name:    "blame",
		Params:  []Param{{Name: "file"}, {Name: "symbol"}},
		prompt:  "`blame(\"path/file.c\", \"symbol\")` tells which commits last changed the lines of a definition.",
		extra:   true,
		history: true,
		search:  (*request).blame,
	},
	{
		Name:    "show_commit",
		Params:  []Param{{Name: "id"}, pathPrefix},
		prompt:  "`show_commit(\"id\")` shows one commit.",
		extra:   true,
		history: true,
		search:  (*request).showCommit,
	},
	{
		Name:   "close_definition",
		Params: []Param{{Name: "file", Optional: true}, {Name: "symbol"}, {Name: "start_line", Optional: true}},
		Effect: ClosesDefinition,
		prompt: "`close_definition(\"path/file.c\", \"symbol\", start_line)` marks a definition that turned out not " +
			"to matter, so that it goes first if room runs out.",
	},
	{
		Name:   protocol.Done,
		Effect: EndsResearch,
		prompt: "`done` ends the research.",
	},
}

// Actions returns the table of the model's actions.
func Actions() []ActionSpec { return slices.Clone(actions) }

// FindAction returns the action of a name. An unknown name passes for a search, which Searcher.Do then refuses.
func FindAction(name string) ActionSpec {
	for _, spec := range actions {
		if spec.Name == name {
			return spec
		}
	}
	return ActionSpec{Name: name, Effect: Searches}
}

// Allowed reports whether a run with these switches may use the action.
func (a ActionSpec) Allowed(on config.Switches) bool {
	return (on.ExtraActions || !a.extra) && (on.History || !a.history)
}

// Prompt returns the words that teach the action to a model.
func (a ActionSpec) Prompt(settings config.Settings) string {
	prompt := strings.ReplaceAll(a.prompt, "{results}", strconv.Itoa(settings.Results))
	if settings.Switches().ExtraActions {
		prompt += a.extraPrompt
	}
	return prompt
}

// checkSearch returns a search's row of the table, or tells the model what is wrong with its name or arguments.
func checkSearch(action Action) (ActionSpec, error) {
	spec := FindAction(action.Name)
	if spec.search == nil {
		return spec, badAction("there is no action %q; the searches are %s", text.Clip(action.Name, 80), searchNames())
	}
	required := 0
	for _, param := range spec.Params {
		if !param.Optional {
			required++
		}
	}
	if n := len(action.Args); n < required || n > len(spec.Params) {
		return spec, badAction("%s was given %s; write %s", action.Name, text.Count(n, "argument"), spec.usage())
	}
	return spec, nil
}

func searchNames() string {
	var names []string
	for _, spec := range actions {
		if spec.search != nil {
			names = append(names, spec.Name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

// usage writes the action with its optional arguments in brackets, as in search_code(regex[, path prefix]).
func (a ActionSpec) usage() string {
	var params strings.Builder
	separator := ""
	for i, param := range a.Params {
		switch {
		case param.Optional && i == 0:
			fmt.Fprintf(&params, "[%s,] ", param.Name)
		case param.Optional:
			fmt.Fprintf(&params, "[, %s]", param.Name)
		default:
			params.WriteString(separator + param.Name)
			separator = ", "
		}
	}
	return a.Name + "(" + params.String() + ")"
}
