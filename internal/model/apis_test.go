package model_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/model/modeltest"
)

const (
	key  = "sk-a-long-secret"
	name = "claude-test"
)

var opening = []model.Message{{Role: model.System, Content: "Be brief."}, {Role: model.User, Content: "Well?"}}

func forEachAPI(t *testing.T, test func(t *testing.T, api string)) {
	for _, api := range []string{"chat", "responses", "anthropic"} {
		t.Run(api, func(t *testing.T) { test(t, api) })
	}
}

func connect(t *testing.T, api string, handler http.Handler) *model.Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	t.Setenv("TEST_KEY", key)
	client, err := model.New(model.Endpoint{Address: server.URL + "/v1", KeyVariable: "TEST_KEY", API: api})
	require.NoError(t, err)
	return client
}

func saying(reply string) http.Handler {
	return (&modeltest.StandIn{Key: key, Model: name, Reply: func(model.Request) string { return reply }}).Handler()
}

func always(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "7")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func ask(t *testing.T, client *model.Client) (model.Reply, error) {
	return client.Complete(t.Context(), model.Request{Model: name, Messages: opening})
}

func TestAGrowingConversationIsReadFromTheCache(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api string) {
		const words = "one \"two\"\n<three>"
		client := connect(t, api, saying(words))
		messages := opening
		cached := 0
		for range 4 {
			reply, err := client.Complete(t.Context(), model.Request{Model: name, Messages: messages})
			require.NoError(t, err)
			size := model.Size(messages)
			usage := model.Usage{
				Calls: 1, Prompt: size, Cached: cached, CacheWrite: size - cached, Completion: 3, Reasoning: 1,
			}
			require.Equal(t, model.Reply{Text: words, Usage: usage}, reply)
			cached = size
			messages = append(messages,
				model.Message{Role: model.Assistant, Content: words}, model.Message{Role: model.User, Content: "More."})
		}
	})
}

func TestEachAPIGetsTheSettingsInItsOwnWords(t *testing.T) {
	for _, test := range []struct{ api, effort, tier, wantEffort, wantTier, warning string }{
		{"chat", "low", "flex", "low", "flex", ""},
		{"responses", "xhigh", "flex", "xhigh", "flex", ""},
		{"anthropic", "", "", "", "", ""},
		{"anthropic", "max", "standard_only", "adaptive max", "standard_only", ""},
		{"anthropic", "minimal", "", "adaptive low", "", ""},
		{"anthropic", "none", "", "between_tools", "", ""},
		{"anthropic", "high", "flex", "adaptive high", "", "refused --service-tier flex"},
	} {
		var got model.Request
		standIn := &modeltest.StandIn{Key: key, Model: name, Reply: func(r model.Request) string {
			got = r
			return "yes"
		}}
		reply, err := connect(t, test.api, standIn.Handler()).Complete(t.Context(), model.Request{
			Model: name, Messages: opening, ReasoningEffort: test.effort, ServiceTier: test.tier, CacheKey: "my-case",
		})
		require.NoError(t, err, test)
		require.Equal(t, opening, got.Messages)
		require.Equal(t, test.wantEffort, got.ReasoningEffort)
		require.Equal(t, test.wantTier, got.ServiceTier)
		require.Equal(t, test.warning == "", len(reply.Warnings) == 0, reply.Warnings)
		require.Contains(t, fmt.Sprint(reply.Warnings), test.warning)
		require.Equal(t, test.api == "responses", got.CacheKey != "")
		require.NotContains(t, got.CacheKey, "my-case")
	}
}

func TestEachAPIMarksACutReplyAndHidesTheKey(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api string) {
		request := model.Request{Model: name, Messages: opening, MaxOutput: 20}
		reply, err := connect(t, api, saying(strings.Repeat(key+" ", 30))).Complete(t.Context(), request)
		require.NoError(t, err)
		require.Contains(t, reply.Defect, "cut off at the model's output limit (20 tokens")
		require.Equal(t, strings.Repeat("[key] ", 18)+"[key]", reply.Text)
	})
}

func TestAResponseThatFillsItsLimitIsCutWhateverItsStatus(t *testing.T) {
	client := connect(t, "responses", always(http.StatusOK,
		`{"status":"completed","output":[{"type":"message","content":[{"text":"int f("}]}],
		"usage":{"output_tokens":32}}`))
	for limit, isCut := range map[int]bool{0: false, 32: true, 33: false} {
		reply, err := client.Complete(t.Context(), model.Request{Model: name, Messages: opening, MaxOutput: limit})
		require.NoError(t, err)
		require.Equal(t, isCut, strings.Contains(reply.Defect, "cut off"), limit)
	}
}

func TestEachAPIChecksTheKeyAndTheName(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api string) {
		client := connect(t, api, saying("OK"))
		confirmed, err := client.Check(t.Context(), name, false)
		require.NoError(t, err)
		require.True(t, confirmed)
		require.NoError(t, client.Try(t.Context(), name))

		_, err = client.Check(t.Context(), "claude-tset", false)
		require.True(t, fault.IsSetup(err), err)
		require.ErrorContains(t, err, `did you mean "claude-test"?`)

		_, err = connect(t, api, (&modeltest.StandIn{Key: "another"}).Handler()).Check(t.Context(), name, false)
		require.True(t, fault.IsSetup(err), err)
		require.ErrorContains(t, err, "check TEST_KEY")
	})
}

func TestEachAPITakesAnAnswerThatIsNotStreamed(t *testing.T) {
	for api, body := range map[string]string{
		"chat": `{"choices":[{"message":{"content":"yes"}}],"usage":{"prompt_tokens":9,"completion_tokens":2,
			"cache_creation_input_tokens":4}}`,
		"responses": `{"status":"completed","output":[{"type":"message","content":[{"text":"yes"}]}],
			"usage":{"input_tokens":9,"input_tokens_details":{"cache_write_tokens":4},"output_tokens":2}}`,
		"anthropic": `{"type":"message","content":[{"type":"text","text":"yes"}],"stop_reason":"end_turn",
			"usage":{"input_tokens":5,"cache_creation_input_tokens":4,"output_tokens":2}}`,
	} {
		reply, err := ask(t, connect(t, api, always(http.StatusOK, body)))
		require.NoError(t, err, api)
		usage := model.Usage{Calls: 1, Prompt: 9, CacheWrite: 4, Completion: 2}
		require.Equal(t, model.Reply{Text: "yes", Usage: usage}, reply, api)

		for _, garbage := range []string{"", "null", "{}", "<html>", body[:30]} {
			_, err = ask(t, connect(t, api, always(http.StatusOK, garbage)))
			require.ErrorContains(t, err, "no usable answer", api)
		}
	}
}

func TestAModelsOwnRefusalIsNotActedOn(t *testing.T) {
	const stopped = `{"type":"message","content":[{"type":"text","text":"int f("}],"stop_reason":"refusal"`
	for details, cure := range map[string]string{
		`null`: "Cyber Verification Program",
		`{"category":"cyber","explanation":"It was thinking of malware."}`: "malware.; apply to Anthropic's Cyber",
		`{"category":"bio"}`: "(bio); ask the provider's support",
	} {
		_, err := ask(t, connect(t, "anthropic", always(http.StatusOK, stopped+`,"stop_details":`+details+`}`)))
		require.True(t, fault.IsSetup(err), err)
		require.ErrorContains(t, err, cure)
	}
	for body, defect := range map[string]string{
		`{"status":"completed","output":[{"type":"message","content":[{"refusal":"no"}]}]}`: "refused: no",
		`{"status":"incomplete","incomplete_details":{"reason":"content_filter"}}`:          "content filter",
	} {
		reply, err := ask(t, connect(t, "responses", always(http.StatusOK, body)))
		require.NoError(t, err)
		require.Contains(t, reply.Defect, defect)
	}
}

func TestAModelThatIsOnlyForResponsesIsAskedThere(t *testing.T) {
	const refusal = `{"error":{"message":"This model is only supported in v1/responses."}}`
	refusals := 0
	mux := http.NewServeMux()
	mux.Handle("/v1/responses", saying("yes"))
	mux.HandleFunc("/v1/chat/completions", func(w http.ResponseWriter, _ *http.Request) {
		refusals++
		http.Error(w, refusal, http.StatusNotFound)
	})
	client := connect(t, "", mux)
	for range 2 {
		reply, err := ask(t, client)
		require.NoError(t, err)
		require.Equal(t, "yes", reply.Text)
	}
	require.Equal(t, 1, refusals)
}
