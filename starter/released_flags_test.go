package starter

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const flagsFile = "testdata/flags.txt"

var updateFlags = flag.Bool("update", false, "add today's new commands and flags to "+flagsFile)

func TestTheReleasedFlagsAreKept(t *testing.T) {
	content, err := os.ReadFile(flagsFile)
	require.NoError(t, err)
	released := slices.Collect(strings.Lines(string(content)))
	today := flagLines(root(newApp()))
	if *updateFlags {
		released = slices.Concat(released, today)
		slices.Sort(released)
		released = slices.Compact(released)
		require.NoError(t, os.WriteFile(flagsFile, []byte(strings.Join(released, "")), 0o644))
	}
	require.NotEmpty(t, released)
	for _, line := range released {
		assert.True(t, slices.Contains(today, line), "gone or changed: %s", line)
	}
}

// flagLines gives a shorthand a line of its own, so that a flag may gain one.
func flagLines(command *cobra.Command) []string {
	command.InitDefaultVersionFlag()
	path := command.CommandPath()
	lines := []string{path + "\n"}
	add := func(f *pflag.Flag) {
		lines = append(lines, path+" --"+f.Name+" "+f.Value.Type()+"\n")
		if f.Shorthand != "" {
			lines = append(lines, path+" --"+f.Name+" -"+f.Shorthand+"\n")
		}
	}
	command.LocalFlags().VisitAll(add)
	command.InheritedFlags().VisitAll(add)
	for _, child := range command.Commands() {
		lines = append(lines, flagLines(child)...)
	}
	return lines
}
