package model

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
)

const twoModels = `{"data":[{"id":"large"},{"id":"small"}]}`

func TestCheckPaysForACallOnlyWhereTheListCannotTell(t *testing.T) {
	for _, test := range []struct {
		status            int
		list, name        string
		mayAsk, confirmed bool
		calls             int
	}{
		{200, twoModels, "large", true, true, 0},
		{200, twoModels, "alias", false, true, 1},
		{200, `{"data":[]}`, "large", false, false, 0},
		{200, `<html>`, "large", false, false, 0},
		{404, "", "large", false, false, 0},
		{501, "", "large", false, false, 0},
		{503, "", "large", true, true, 1},
		{401, "Missing scopes: api.model.read", "large", false, false, 0},
		{401, "Invalid bearer token", "large", true, true, 1},
	} {
		var lists, calls int
		client := serveChat(t, func(body string) (int, string) {
			if body == "" {
				lists++
				return test.status, test.list
			}
			calls++
			return http.StatusOK, yesReply
		})
		for range 2 {
			confirmed, err := client.Check(t.Context(), test.name, test.mayAsk)
			require.NoError(t, err, test)
			require.Equal(t, test.confirmed, confirmed, test)
		}
		require.Equal(t, test.calls, calls, test)
		require.Equal(t, test.confirmed, lists == 1, "only a confirmed name is remembered")
	}
}

func TestCheckNamesWhatIsWrong(t *testing.T) {
	for status, body := range map[int]string{401: "no", 400: `[{"error":{"message":"API key not valid"}}]`} {
		_, err := serveAlways(t, status, body).Check(t.Context(), "large", false)
		require.True(t, fault.IsSetup(err), err)
		require.ErrorContains(t, err, "rejected the key")
	}

	_, err := serveChat(t, func(body string) (int, string) {
		if body == "" {
			return http.StatusOK, twoModels
		}
		return http.StatusNotFound, `{"error":{"message":"no","code":"model_not_found"}}`
	}).Check(t.Context(), "lagre", false)
	require.True(t, fault.IsSetup(err), err)
	require.ErrorContains(t, err, `did you mean "large"?`)

	server := httptest.NewServer(http.NotFoundHandler())
	server.Close()
	_, err = clientOf(t, server.URL).Check(t.Context(), "large", false)
	require.ErrorIs(t, err, ErrUnreachable)
}
