package backlog

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/state"
)

func TestAWebhooksErrorsKeepItsSecret(t *testing.T) {
	hook := WebhookOf(state.Dir(t.TempDir()), "parser")
	require.NoError(t, hook.Post(t.Context(), Digest{}), "there is none yet")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/secret-cut" {
			panic(http.ErrAbortHandler)
		}
		http.Error(w, r.URL.Path, http.StatusGone)
	}))
	defer server.Close()
	for path, want := range map[string]string{
		"/secret":     "it answered with status 410",
		"/secret-cut": "it could not be reached",
	} {
		require.NoError(t, hook.Set(server.URL+path))
		require.EqualError(t, hook.Post(t.Context(), Digest{}), want)
	}
	require.NotContains(t, CheckWebhook("secret").Error(), "secret")
}
