package starter

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/worker"
)

// app is what all commands share.
type app struct {
	stdout, stderr *os.File
	json           bool
	// afterInterrupt finishes the message for a Ctrl-C.
	afterInterrupt string

	// state and blobs are set by openState.
	state state.Dir
	blobs *store.Store
	// fleet is who works on the outside cluster, once askFleet has asked.
	fleet *worker.Serving
}

func newApp() *app { return &app{stdout: os.Stdout, stderr: os.Stderr} }

func (a *app) openState() error {
	opened, err := config.Open(context.Background(), "")
	a.state = opened.Dir
	a.blobs = opened.Blobs
	return err
}

func (a *app) addJSON(command *cobra.Command) {
	command.Flags().BoolVar(&a.json, "json", false, "print the result as one JSON object")
}

// printResult prints a command's result: as JSON if that was asked for, and otherwise by calling forPeople.
func printResult[T any](a *app, result T, forPeople func()) error {
	if !a.json {
		forPeople()
		return nil
	}
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

var (
	plain  = ansi.Style{}
	bold   = ansi.Style{}.Bold()
	faint  = ansi.Style{}.Faint()
	green  = ansi.Style{}.ForegroundColor(ansi.Green)
	red    = ansi.Style{}.ForegroundColor(ansi.Red)
	yellow = ansi.Style{}.ForegroundColor(ansi.Yellow)
)

// say prints a line of progress.
func (a *app) say(format string, args ...any) { writeLine(a.stderr, plain, format, args...) }

func (a *app) warn(warnings ...string) {
	for _, warning := range warnings {
		writeLine(a.stderr, yellow, "warning: %s", warning)
	}
}

// print prints a line of a result.
func (a *app) print(style ansi.Style, format string, args ...any) {
	writeLine(a.stdout, style, format, args...)
}

// writeLine is the one way to the terminal, so that no text of a report or a model can command it.
func writeLine(to *os.File, style ansi.Style, format string, args ...any) {
	line := text.Printable(fmt.Sprintf(format, args...))
	if len(style) > 0 && isTerminal(to) && os.Getenv("NO_COLOR") == "" {
		line = style.Styled(line)
	}
	fmt.Fprintln(to, line)
}

func isTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}
