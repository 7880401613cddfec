package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// wire is a request as a server reads it.
type wire struct {
	Model       string
	Messages    []Message
	Stream      bool
	Temperature *float64
	Effort      string `json:"reasoning_effort"`
	OldLimit    int    `json:"max_tokens"`
	NewLimit    int    `json:"max_completion_tokens"`
}

func (w wire) String() string {
	temperature := "none"
	if w.Temperature != nil {
		temperature = fmt.Sprint(*w.Temperature)
	}
	return fmt.Sprintf("temperature %s, effort %s, limits %d %d", temperature, cmp.Or(w.Effort, "none"), w.OldLimit, w.NewLimit)
}

// rule is a provider's reason to refuse a request.
type rule struct {
	broken  func(wire) bool
	message string
}

func overLimit(most int, message string) rule {
	return rule{func(w wire) bool { return max(w.OldLimit, w.NewLimit) > most }, message}
}

func hasTemperature(w wire) bool { return w.Temperature != nil }
func hasEffort(w wire) bool      { return w.Effort != "" }

var (
	reasoningRules = []rule{
		{func(w wire) bool { return w.OldLimit > 0 }, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."},
		{hasTemperature, "Unsupported value: 'temperature' does not support 0 with this model."},
	}
	plainUsage    = Usage{Calls: 1, Prompt: 100, Completion: 20}
	cachedUsage   = Usage{Calls: 1, Prompt: 100, Cached: 64, Completion: 20}
	detailedUsage = Usage{Calls: 1, Prompt: 100, Cached: 64, Completion: 20, Reasoning: 15}
)

const (
	plain    = `"prompt_tokens":100,"completion_tokens":20,"total_tokens":120`
	cached   = plain + `,"prompt_tokens_details":{"cached_tokens":64}`
	detailed = cached + `,"completion_tokens_details":{"reasoning_tokens":15}`
)

// provider is a stand-in for one service, written from what its documentation, source or users say of it.
type provider struct {
	path, model, key string
	rules            []rule
	// message and usage are added to the reply's objects of those names.
	message, usage string

	accepted string
	used     Usage
}

var providers = map[string]provider{
	"OpenAI": {
		path: "/v1", model: "gpt-4o", key: "sk-secret", usage: cached,
		rules:    []rule{overLimit(16384, "max_tokens is too large: at most 16384"), {hasEffort, "Unrecognized argument: reasoning_effort"}},
		accepted: "temperature 0, effort none, limits 16384 0", used: cachedUsage,
	},
	"OpenAI, reasoning": {
		path: "/v1", model: "gpt-5", key: "sk-secret", rules: reasoningRules, usage: detailed,
		accepted: "temperature none, effort low, limits 0 32768", used: detailedUsage,
	},
	"OpenAI, with the library's own rules": {
		path: "/v1", model: "gpt-6-sol", key: "sk-secret", rules: reasoningRules, usage: detailed,
		accepted: "temperature none, effort low, limits 0 32768", used: detailedUsage,
	},
	"Azure": {
		path: "/openai/v1/", model: "prod-3.5", key: "sk-secret", rules: reasoningRules, usage: detailed,
		accepted: "temperature none, effort low, limits 0 32768", used: detailedUsage,
	},
	"Gemini": {
		path: "/v1beta/openai/", model: "gemini-2.5-pro", key: "sk-secret", message: `,"extra_content":{"google":{"thought_signature":"c2ln"}}`,
		usage:    `"prompt_tokens":100,"completion_tokens":5,"total_tokens":120,"prompt_tokens_details":{"cached_tokens":64}`,
		accepted: "temperature 0, effort low, limits 32768 0", used: detailedUsage,
	},
	"Anthropic": {
		path: "/v1/", model: "claude-opus", key: "sk-secret", usage: plain,
		rules:    []rule{overLimit(32000, "max_tokens: 32768 > 32000, which is the maximum"), {hasTemperature, "`temperature` is deprecated for this model."}},
		accepted: "temperature none, effort low, limits 16384 0", used: plainUsage,
	},
	"OpenRouter": {
		path: "/api/v1/chat/completions", model: "openai/o3", key: "sk-secret", message: `,"reasoning":"hm"`, usage: detailed + `,"cost":0.1`,
		accepted: "temperature 0, effort low, limits 32768 0", used: detailedUsage,
	},
	"Ollama": {
		path: "/v1", model: "qwen2.5-coder:32b", usage: plain, rules: []rule{{hasEffort, `"qwen2.5-coder:32b" does not support thinking`}},
		accepted: "temperature 0, effort none, limits 32768 0", used: plainUsage,
	},
	"vLLM": {
		path: "/v1", model: "Qwen/Qwen3-32B", message: `,"reasoning":"hm"`, usage: plain + `,"prompt_tokens_details":null`,
		rules:    []rule{overLimit(8192-100, "'max_tokens' or 'max_completion_tokens' is too large. The maximum context length is 8192 tokens")},
		accepted: "temperature 0, effort low, limits 4096 0", used: plainUsage,
	},
	"llama.cpp": {
		path: "/v1", model: "any", message: `,"reasoning_content":"hm"`, usage: cached,
		accepted: "temperature 0, effort low, limits 32768 0", used: cachedUsage,
	},
}

// serve returns the provider's address, and the requests that it has got.
func (p provider) serve(t *testing.T) (string, *[]wire) {
	var got []wire
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+BaseURL(p.path)+"/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		var request wire
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields() // such as n, top_p and tools, on which providers differ
		if err := decoder.Decode(&request); err != nil || r.URL.RawQuery != "" || request.Model != p.model {
			http.Error(w, "malformed", http.StatusNotFound)
			return
		} else if strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") != p.key {
			http.Error(w, "who?", http.StatusUnauthorized)
			return
		}
		got = append(got, request)
		for _, rule := range p.rules {
			if rule.broken(request) {
				http.Error(w, fmt.Sprintf(`{"error":{"message":%q}}`, rule.message), http.StatusBadRequest)
				return
			}
		}
		fmt.Fprintf(w, `{"choices":[{"finish_reason":"stop","message":{"role":"assistant","content":"yes"%s}}],"usage":{%s}}`, p.message, p.usage)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL + p.path, &got
}

func TestEachProviderGetsARequestThatItTakes(t *testing.T) {
	for name, p := range providers {
		t.Run(name, func(t *testing.T) {
			address, got := p.serve(t)
			t.Setenv("OPENAI_API_KEY", p.key)
			t.Setenv("OPENAI_BASE_URL", address)
			client, err := FromEnv()
			require.NoError(t, err)
			request := Request{Model: p.model, MaxOutput: 32768, ReasoningEffort: "low", Messages: []Message{{System, "Be brief."}, {User, "Well?"}}}
			reply, err := client.Complete(t.Context(), request)
			require.NoError(t, err)
			require.Equal(t, "yes", reply.Text)
			require.Equal(t, p.used, reply.Usage)
			require.Equal(t, p.accepted, (*got)[len(*got)-1].String())
			require.Equal(t, strings.Contains(p.accepted, "effort none"), len(reply.Warnings) > 0, "a setting is not dropped in silence")

			*got = nil
			_, err = client.Complete(t.Context(), request)
			require.NoError(t, err)
			require.Equal(t, name != "vLLM", len(*got) == 1, "a refusal is remembered, unless it depended on the prompt")
		})
	}
}
