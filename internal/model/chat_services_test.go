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

// wireRequest is a request as a server reads it.
type wireRequest struct {
	Model         string
	Messages      []json.RawMessage
	Stream        bool
	StreamOptions json.RawMessage `json:"stream_options"`
	Temperature   *float64
	Effort        string `json:"reasoning_effort"`
	OldLimit      int    `json:"max_tokens"`
	NewLimit      int    `json:"max_completion_tokens"`
}

func (w wireRequest) String() string {
	temperature := "none"
	if w.Temperature != nil {
		temperature = fmt.Sprint(*w.Temperature)
	}
	return fmt.Sprintf("temperature %s, effort %s, limits %d %d",
		temperature, cmp.Or(w.Effort, "none"), w.OldLimit, w.NewLimit)
}

// rule is a service's reason to refuse a request.
type rule struct {
	applies func(wireRequest) bool
	message string
}

func overLimit(most int, message string) rule {
	return rule{func(w wireRequest) bool { return max(w.OldLimit, w.NewLimit) > most }, message}
}

func hasTemperature(w wireRequest) bool { return w.Temperature != nil }
func hasOldLimit(w wireRequest) bool    { return w.OldLimit > 0 }
func hasEffort(w wireRequest) bool      { return w.Effort != "" }

var (
	reasoningRules = []rule{
		{hasOldLimit, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."},
		{hasTemperature, "Unsupported value: 'temperature' does not support 0 with this model."},
	}
	plainUsage    = Usage{Calls: 1, Prompt: 100, Completion: 20}
	cachedUsage   = Usage{Calls: 1, Prompt: 100, Cached: 64, Completion: 20}
	detailedUsage = Usage{Calls: 1, Prompt: 100, Cached: 64, Completion: 20, Reasoning: 15}
)

const (
	plainCounts    = `"prompt_tokens":100,"completion_tokens":20,"total_tokens":120`
	cachedCounts   = plainCounts + `,"prompt_tokens_details":{"cached_tokens":64}`
	detailedCounts = cachedCounts + `,"completion_tokens_details":{"reasoning_tokens":15}`
)

// service is a stand-in for one server of chat completions. The stand-ins were written from:
//
//   - OpenAI: go-openai's source, and users' reports.
//   - Azure, Anthropic and OpenRouter: their documentation.
//   - Gemini: its documentation, and users' reports on usage.
//   - Ollama: its documentation and source.
//   - vLLM: its source and issues.
//
// The texts of errors are mostly from users' reports. Anthropic also caps temperatures at 1.
type service struct {
	path, model, key string
	rules            []rule
	// message and usage are added to the reply's objects of those names.
	message, usage string

	wantRequest string
	wantUsage   Usage
}

var services = map[string]service{
	"OpenAI": {
		path: "/v1", model: "plain", key: "sk-secret", usage: cachedCounts,
		rules: []rule{
			overLimit(16384, "max_tokens is too large: at most 16384"),
			{hasEffort, "Unrecognized argument: reasoning_effort"},
		},
		wantRequest: "temperature 0, effort none, limits 16384 0", wantUsage: cachedUsage,
	},
	"OpenAI, reasoning": {
		path: "/v1", model: defaultOpenAIModel, key: "sk-secret", rules: reasoningRules, usage: detailedCounts,
		wantRequest: "temperature none, effort low, limits 0 32768", wantUsage: detailedUsage,
	},
	"Azure": {
		path: "/openai/v1/", model: "prod-3.5", key: "sk-secret", rules: reasoningRules, usage: detailedCounts,
		wantRequest: "temperature none, effort low, limits 0 32768", wantUsage: detailedUsage,
	},
	"Gemini": {
		path: "/v1beta/openai/", model: "gemini", key: "sk-secret",
		message: `,"extra_content":{"google":{"thought_signature":"c2ln"}}`,
		usage: `"prompt_tokens":100,"completion_tokens":5,"total_tokens":120,` +
			`"prompt_tokens_details":{"cached_tokens":64}`,
		wantRequest: "temperature 0, effort low, limits 32768 0", wantUsage: detailedUsage,
	},
	"Anthropic": {
		path: "/v1/", model: "claude-opus", key: "sk-secret", usage: plainCounts,
		rules: []rule{
			overLimit(32000, "max_tokens: 32768 > 32000, which is the maximum"),
			{hasTemperature, "`temperature` is deprecated for this model."},
		},
		wantRequest: "temperature none, effort low, limits 16384 0", wantUsage: plainUsage,
	},
	"OpenRouter": {
		path: "/api/v1/chat/completions", model: "maker/model", key: "sk-secret",
		message: `,"reasoning":"hm"`, usage: detailedCounts + `,"cost":0.1`,
		wantRequest: "temperature 0, effort low, limits 32768 0", wantUsage: detailedUsage,
	},
	"Ollama": {
		path: "/v1", model: "qwen2.5-coder:32b", usage: plainCounts,
		rules:       []rule{{hasEffort, `"qwen2.5-coder:32b" does not support thinking`}},
		wantRequest: "temperature 0, effort none, limits 32768 0", wantUsage: plainUsage,
	},
	"vLLM": {
		path: "/v1", model: "Qwen/Qwen3-32B", message: `,"reasoning":"hm"`,
		usage: plainCounts + `,"prompt_tokens_details":null`,
		rules: []rule{overLimit(8192-100,
			"'max_tokens' or 'max_completion_tokens' is too large. The maximum context length is 8192 tokens")},
		wantRequest: "temperature 0, effort low, limits 4096 0", wantUsage: plainUsage,
	},
	"llama.cpp": {
		path: "/v1", model: "any", message: `,"reasoning_content":"hm"`, usage: cachedCounts,
		wantRequest: "temperature 0, effort low, limits 32768 0", wantUsage: cachedUsage,
	},
}

// serve returns the service's address, and the requests that it has received.
func (s service) serve(t *testing.T) (string, *[]wireRequest) {
	var requests []wireRequest
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+BaseURL(s.path)+"/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		var request wireRequest
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields() // such as n, top_p and tools, on which services differ
		if err := decoder.Decode(&request); err != nil || r.URL.RawQuery != "" || request.Model != s.model {
			http.Error(w, "malformed", http.StatusNotFound)
			return
		}
		if strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") != s.key {
			http.Error(w, "who?", http.StatusUnauthorized)
			return
		}
		requests = append(requests, request)
		for _, rule := range s.rules {
			if rule.applies(request) {
				http.Error(w, fmt.Sprintf(`{"error":{"message":%q}}`, rule.message), http.StatusBadRequest)
				return
			}
		}
		fmt.Fprintf(w, `{"choices":[{"finish_reason":"stop","message":{"role":"assistant","content":"yes"%s}}],`+
			`"usage":{%s}}`, s.message, s.usage)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL + s.path, &requests
}

// Actions are text, so no request has tools, and Gemini never needs a tool call's signature back.
func TestEachServiceGetsARequestThatItTakes(t *testing.T) {
	for name, s := range services {
		t.Run(name, func(t *testing.T) {
			address, requests := s.serve(t)
			setOnly(t, "OPENAI_API_KEY="+s.key+" OPENAI_BASE_URL="+address)
			client, err := FromEnv()
			require.NoError(t, err)
			request := Request{
				Model: s.model, MaxOutput: 32768, ReasoningEffort: "low",
				Messages: []Message{{System, "Be brief."}, {User, "Well?"}},
			}
			reply, err := client.Complete(t.Context(), request)
			require.NoError(t, err)
			require.Equal(t, "yes", reply.Text)
			require.Equal(t, s.wantUsage, reply.Usage)
			require.Equal(t, s.wantRequest, (*requests)[len(*requests)-1].String())
			effortDropped := strings.Contains(s.wantRequest, "effort none")
			require.Equal(t, effortDropped, len(reply.Warnings) > 0, "a setting is not dropped in silence")

			*requests = nil
			_, err = client.Complete(t.Context(), request)
			require.NoError(t, err)
			require.Equal(t, name != "vLLM", len(*requests) == 1,
				"a refusal is remembered, unless it depended on the prompt")
		})
	}
}
