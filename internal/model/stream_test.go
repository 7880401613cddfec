package model_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/model/modeltest"
)

// rewriting passes a handler's streams through rewrite, and its refusals as they are.
func rewriting(handler http.Handler, rewrite func(w http.ResponseWriter, stream string)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		recorded := httptest.NewRecorder()
		handler.ServeHTTP(recorded, r)
		w.Header().Set("Content-Type", recorded.Header().Get("Content-Type"))
		w.Header().Set("Retry-After", "7")
		w.WriteHeader(recorded.Code)
		if recorded.Code != http.StatusOK {
			fmt.Fprint(w, recorded.Body)
			return
		}
		rewrite(w, recorded.Body.String())
	}
}

func TestAStreamThatEndsEarlyIsAnOutage(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api string) {
		for _, isReset := range []bool{false, true} {
			for percent := 0; percent < 70; percent += 3 {
				cut := rewriting(saying("one two three"), func(w http.ResponseWriter, stream string) {
					fmt.Fprint(w, stream[:len(stream)*percent/100])
					if isReset {
						w.(http.Flusher).Flush()
						panic(http.ErrAbortHandler)
					}
				})
				_, err := ask(t, connect(t, api, cut))
				_, isOutage := fault.AsOutage(err)
				require.True(t, isOutage, "at %d%%: %v", percent, err)
				require.ErrorContains(t, err, "broke off")
			}
		}
	})
}

func TestAFailureIsSortedAlikeBeforeAndWithinAStream(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api string) {
		for _, test := range []struct {
			status        int
			fields, shown string
			isOutage      bool
		}{
			{529, `"type":"overloaded_error","message":"Overloaded"`, "Overloaded", true},
			{500, `"code":"server_error","message":"` + key + ` failed"`, "[key] failed", true},
			{429, `"code":"resource_unavailable","message":"No flex capacity"`, "is busy", true},
			{429, `"code":"insufficient_quota","message":"no"`, "no credit left", false},
			{400, `"code":"cyber_policy","message":"no"`, "Trusted Access for Cyber", false},
			{400, `"code":"context_length_exceeded","message":"no"`, model.ErrTooLong.Error(), false},
			{400, `"code":400,"message":"no","metadata":{"raw":"prompt is too long"}`, model.ErrTooLong.Error(), false},
		} {
			failure := `{"error":{` + test.fields + `}}`
			late := []string{failure}
			switch api {
			case "chat":
				late = append(late, `{"choices":[`+failure+`]}`)
			case "responses":
				late = append(late, `{"type":"response.failed","response":`+failure+`}`,
					`{`+test.fields+`,"type":"error"}`)
			}
			handlers := []http.Handler{always(test.status, failure)}
			for _, event := range late {
				handlers = append(handlers, rewriting(saying("one two"), func(w http.ResponseWriter, stream string) {
					events := strings.SplitAfterN(stream, "\n\n", 4)
					fmt.Fprint(w, events[0], events[1], events[2], "data: "+event+"\n\n", events[3])
				}))
			}
			for _, handler := range handlers {
				_, err := ask(t, connect(t, api, handler))
				require.ErrorContains(t, err, test.shown)
				wait, isOutage := fault.AsOutage(err)
				require.Equal(t, test.isOutage, isOutage, err)
				require.Equal(t, test.isOutage, wait == 7*time.Second, err)
			}
		}
	})
}

func TestAServerThatCannotStreamOrCacheIsAskedWithout(t *testing.T) {
	const piece = `data: {"choices":[{"delta":{"content":"yes"}%s}]}` + "\n\ndata: [DONE]\n\n"
	for _, test := range []struct {
		field   string
		respond http.HandlerFunc
	}{
		{"stream_options", always(http.StatusUnprocessableEntity, "stream_options: Extra inputs are not permitted")},
		{`"stream":true`, always(http.StatusBadRequest, "Your organization must be verified to stream this model")},
		{`"stream":true`, always(http.StatusOK, fmt.Sprintf(piece, ""))},
		// This stream is whole, but has no usage.
		{`"stream":true`, always(http.StatusOK, fmt.Sprintf(piece, `,"finish_reason":"stop"`))},
		{"cache_control", always(http.StatusBadRequest, "Unknown parameter: cache_control")},
		{`"content":[`, always(http.StatusBadRequest, "messages[0].content must be a string")},
	} {
		tries := 0
		client := connect(t, "chat", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), test.field) {
				tries++
				test.respond(w, r)
				return
			}
			modeltest.Respond(w, "yes")
		}))
		for range 2 {
			reply, err := ask(t, client)
			require.NoError(t, err, test.field)
			require.Equal(t, "yes", reply.Text)
		}
		require.Equal(t, 1, tries, test.field)
	}
}

func TestAnEndlessAnswerIsGivenUpOn(t *testing.T) {
	filler := strings.Repeat("x", 1<<16)
	for opening, repeated := range map[string]string{`{"id":"`: filler, "data:": filler, ":\n": ":" + filler + "\n"} {
		_, err := ask(t, connect(t, "chat", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, err := io.WriteString(w, opening)
			for err == nil {
				_, err = io.WriteString(w, repeated)
			}
		})))
		require.ErrorContains(t, err, "far longer than any reply")
	}
}
