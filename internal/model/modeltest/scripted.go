// Package modeltest is the endpoint's side of a model call, for tests that stand in for a model.
package modeltest

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// Phase tells from a prompt what the model is being asked for.
func Phase(request model.Request) runs.Kind {
	system := request.Messages[0].Content
	last := request.Messages[len(request.Messages)-1].Content
	switch {
	case strings.Contains(system, "<grade>"):
		if strings.Contains(system, "<actions>") {
			return runs.Challenging
		}
		return runs.Reviewing
	case strings.Contains(last, "<keep>"):
		return runs.Filter
	case !strings.Contains(system, "<actions>"), strings.Contains(last, "Now write the hypothesis"),
		strings.Contains(last, "Write the whole reply again"):
		return runs.Synthesis
	}
	return runs.Analysis
}

// Text joins a prompt's messages.
func Text(request model.Request) string {
	var all strings.Builder
	for _, message := range request.Messages {
		all.WriteString(message.Content + "\n")
	}
	return all.String()
}

// Respond answers a chat completion, and reports a usage of 1,000 tokens.
func Respond(w http.ResponseWriter, reply string) { RespondAt(w, reply, 900, 100) }

// RespondAt answers a chat completion, and reports the given counts of tokens.
func RespondAt(w http.ResponseWriter, reply string, prompt, completion int) {
	content := quote(reply)
	fmt.Fprintf(w, `{"choices":[{"message":{"role":"assistant","content":%s},"finish_reason":"stop"}],`+
		`"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`, content, prompt, completion)
}
