package starter

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// launchers are the words after which a program's name is still a command.
var launchers = []string{"--", "sudo", "exec", "nice", "nohup", "env"}

// expandToOne makes "1" of every variable and substitution.
func expandToOne() *expand.Config {
	return &expand.Config{
		Env: expand.FuncEnviron(func(name string) string {
			if name == "IFS" {
				return " "
			}
			return "1"
		}),
		CmdSubst: func(w io.Writer, _ *syntax.CmdSubst) error {
			_, err := io.WriteString(w, "1")
			return err
		},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "1", nil },
	}
}

// invocations returns the arguments of each call of this program in a script.
func invocations(script string) ([][]string, error) {
	parsed, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	var calls [][]string
	for node := range syntax.Preorder(parsed) {
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			continue
		}
		words, err := expand.Fields(expandToOne(), call.Args...)
		if err != nil {
			return nil, err
		}
		for i, word := range words {
			isCommand := i == 0 || slices.Contains(launchers, words[i-1])
			if isCommand && path.Base(word) == "code-researcher" {
				calls = append(calls, words[i+1:])
			}
		}
	}
	return calls, nil
}

// wholeTree has the commands and flags that cobra adds only when it runs.
func wholeTree() *cobra.Command {
	tree := root(newApp())
	tree.InitDefaultHelpCmd()
	tree.InitDefaultCompletionCmd()
	tree.InitDefaultVersionFlag()
	return tree
}

// parseInvocation does all that the program does with its arguments before it runs a command.
func parseInvocation(args []string) (*cobra.Command, error) {
	command, rest, err := wholeTree().Find(args)
	if err != nil {
		return nil, err
	}
	command.InitDefaultHelpFlag()
	if err := command.ParseFlags(rest); err != nil {
		return nil, err
	}
	if command.Flags().Changed("help") {
		return command, nil
	}
	words := command.Flags().Args()
	if !command.Runnable() && len(words) > 0 {
		return nil, fmt.Errorf("%s has no command %q", command.CommandPath(), words[0])
	}
	if err := command.ValidateArgs(words); err != nil {
		return nil, err
	}
	if err := command.ValidateRequiredFlags(); err != nil {
		return nil, err
	}
	return command, command.ValidateFlagGroups()
}

// commandsIn checks each call of this program in a script, and returns the commands' paths.
func commandsIn(script string) ([]string, error) {
	calls, err := invocations(script)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, args := range calls {
		command, err := parseInvocation(args)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", args, err)
		}
		paths = append(paths, command.CommandPath())
	}
	return paths, nil
}

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		name := command.CommandPath()
		commands, err := commandsIn(command.Example)
		assert.NoError(t, err, name)
		assert.NotEmpty(t, command.Short, name)
		isItselfOrChild := func(other string) bool { return strings.HasPrefix(other+" ", name+" ") }
		assert.True(t, slices.ContainsFunc(commands, isItselfOrChild), "%s has no example of itself", name)
		for _, child := range command.Commands() {
			visit(child)
		}
	}
	visit(root(newApp()))
}

func TestAWrongExampleIsCaught(t *testing.T) {
	for want, script := range map[string]string{
		"unknown flag":     "git diff | code-researcher validate case --pach -",
		"unknown command":  "cd x && bin/code-researcher fx",
		"required flag":    `echo "$(code-researcher validate case)"`,
		"invalid argument": "code-researcher fix \\\n  --runs many",
		"accepts 2 arg":    "agent add -- code-researcher search code",
		"closing quote":    "code-researcher triage 'a",
	} {
		_, err := commandsIn(script)
		require.ErrorContains(t, err, want)
	}
}
