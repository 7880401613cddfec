package starter

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/code-researcher/code-researcher/internal/text"
)

const proseWidth = 100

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

// writeLine is the only way to the terminal. It takes out control codes, so that no text of a report or a model
// can command it.
func writeLine(file *os.File, style ansi.Style, format string, args ...any) {
	line := text.Printable(fmt.Sprintf(format, args...))
	if len(style) > 0 && isTerminal(file) && os.Getenv("NO_COLOR") == "" {
		line = style.Styled(line)
	}
	fmt.Fprintln(file, line)
}

func isTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}
