package activities

import (
	"embed"
	"strings"
	"text/template"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/tools"
)

//go:embed prompts/*.md
var promptFiles embed.FS

// render fills in a prompt. A failure is a mistake in the template, which the tests would have shown.
func render[T any](name string, data T) string {
	var filled strings.Builder
	prompt := template.Must(template.New(name).Funcs(template.FuncMap{"fence": fence}).ParseFS(promptFiles, "prompts/"+name))
	if err := prompt.Execute(&filled, data); err != nil {
		panic(err)
	}
	return filled.String()
}

// fence quotes text so that nothing in it can end the quotation.
func fence(body string) string {
	mark := "```"
	for strings.Contains(body, mark) {
		mark += "```"
	}
	return mark + "\n" + strings.TrimRight(body, "\n") + "\n" + mark
}

// instructions is what the system prompts depend on. The project's name is not among it: it may
// come from a folder that is named after the bug.
type instructions struct {
	config.Switches
	Actions              []string
	MaxCalls, MaxActions int
}

func (w *work) system(name string) string {
	data := instructions{Switches: w.Settings.Switches(), MaxCalls: w.Settings.MaxCalls, MaxActions: maxActions}
	for _, action := range tools.Actions() {
		if action.Allowed(data.Switches) {
			data.Actions = append(data.Actions, action.Prompt(w.Settings))
		}
	}
	return render(name, data)
}
