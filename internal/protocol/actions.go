// Package protocol reads the model's replies. Its errors are written for the model to read.
package protocol

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/code-researcher/code-researcher/internal/text"
)

// Done is the action that ends the research. A reply that holds a patch implies it.
const Done = "done"

// maxAction keeps a runaway line out of workflow history.
const maxAction = 1000

// Action is one line of an <actions> block.
type Action struct {
	Name string   `json:"name"`
	Args []string `json:"args,omitempty"`
}

// String writes the action in one way, however the model wrote it.
func (a Action) String() string {
	quoted := make([]string, len(a.Args))
	for i, arg := range a.Args {
		if _, err := strconv.ParseUint(arg, 10, 20); err != nil {
			arg = `"` + strings.ReplaceAll(arg, `"`, `\"`) + `"`
		}
		quoted[i] = arg
	}
	return a.Name + "(" + strings.Join(quoted, ", ") + ")"
}

// Tag returns what is inside the last <name> element of a reply.
// The last counts, since a model may write a draft before it answers.
func Tag(reply, name string) (content string, found bool) {
	end := strings.LastIndex(reply, "</"+name+">")
	start := strings.LastIndex(reply[:max(0, end)], "<"+name+">")
	if start < 0 {
		return "", false
	}
	return strings.TrimSpace(reply[start+len(name)+2 : end]), true
}

// Reasoning returns an analysis reply without its actions and what follows them.
func Reasoning(reply string) string { return strings.TrimSpace(reply[:actionsStart(reply)]) }

// WithoutRuns removes from an analysis reply all from its first script up to its actions.
func WithoutRuns(reply string) string {
	start := actionsStart(reply)
	reasoning, _, _ := strings.Cut("\n"+reply[:start], "\n<run>")
	return strings.TrimPrefix(reasoning, "\n") + reply[start:]
}

// actionsStart returns the length of a reply that has no actions.
func actionsStart(reply string) int {
	if start := strings.LastIndex(reply, "<actions>"); start >= 0 {
		return start
	}
	return len(reply)
}

var (
	// callLine captures a call's name and arguments. Models put a list's marker before it, backquotes
	// around it, and punctuation or a comment after it.
	callLine = regexp.MustCompile("^(?:[-*] +|\\d+[.)] +)?`?(\\w+) *(?:\\((.*)\\))?`?[;,.]?(?: +(?:#|//).*)?$")
	// argument captures the next argument, which may have a keyword, in double quotes, in single quotes or bare.
	argument = regexp.MustCompile(`^ *(?:\w+ *= *)?` +
		`(?:r?"((?:[^"\\]|\\.)*)"|r?'((?:[^'\\]|\\.)*)'|([^"', ][^,]*?))` +
		` *(?:,|$)`)
	doubledEscape = regexp.MustCompile(`\\\\([^\w\\]|[bBdDsSwW])`)
)

// Actions reads an analysis reply. A bad line is a problem of its own, and the other lines still count.
func Actions(reply string) (actions []Action, problems []error) {
	block, found := Tag(reply, "actions")
	if !found {
		if _, patched := Tag(reply, "patch"); patched {
			return []Action{{Name: Done}}, nil
		}
		return nil, []error{errors.New("the reply has no <actions>…</actions> block; " +
			"end every reply with one, holding searches or done")}
	}
	for line := range strings.Lines(block) {
		line = strings.TrimSpace(line)
		if line == "" || isFenceOrComment(line) {
			continue
		}
		action, ok := parseAction(line)
		if !ok {
			problems = append(problems, fmt.Errorf(
				`cannot read the action %s; write one short call a line, such as search_code("name\(")`,
				text.Line(line, 200)))
			continue
		}
		actions = append(actions, action)
	}
	if len(actions)+len(problems) == 0 {
		problems = append(problems, errors.New("the <actions> block is empty; put searches or done in it"))
	}
	return actions, problems
}

func isFenceOrComment(line string) bool {
	return strings.HasPrefix(line, "```") || strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//")
}

func parseAction(line string) (Action, bool) {
	parts := callLine.FindStringSubmatch(line)
	if parts == nil || len(line) > maxAction {
		return Action{}, false
	}
	action := Action{Name: parts[1]}
	if action.Name == Done {
		return action, true
	}
	for rest := strings.TrimSpace(parts[2]); rest != ""; {
		arg := argument.FindStringSubmatch(rest)
		if arg == nil {
			return Action{}, false
		}
		value := strings.ReplaceAll(arg[1], `\"`, `"`) + strings.ReplaceAll(arg[2], `\'`, `'`) + arg[3]
		action.Args = append(action.Args, undoubleEscapes(value))
		rest = strings.TrimSpace(rest[len(arg[0]):])
	}
	return action, true
}

// undoubleEscapes mends a regular expression that was escaped once more than it needs, as it would be in JSON.
// A single backslash anywhere shows that the doubled ones are meant.
func undoubleEscapes(value string) string {
	if strings.Contains(strings.ReplaceAll(value, `\\`, ""), `\`) {
		return value
	}
	return doubledEscape.ReplaceAllString(value, `\$1`)
}
