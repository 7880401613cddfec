package model

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// replyUnderKey returns what a client with this key makes of a reply's text.
func replyUnderKey(t *testing.T, key, prompt, content string) Reply {
	t.Helper()
	client := serveAlways(t, http.StatusOK, fmt.Sprintf(`{"choices":[{"message":{"content":%q}}]}`, content))
	client.key.value = key
	reply, err := client.Complete(t.Context(), Request{Model: "m", Messages: []Message{{User, prompt}}})
	require.NoError(t, err)
	return reply
}

func TestAPlaceholderStaysInAReply(t *testing.T) {
	for _, key := range []string{
		"", "x", "EMPTY", "placeholder", "PLACEHOLDER", "dummy_key", "notNeeded", "your_api_key_here", "password123",
		"deadbeef", "00000000",
	} {
		content := fmt.Sprintf("<subject>check %[1]s</subject><patch>int %[1]s, n_%[1]s = 0x%[1]s;</patch>", key)
		reply := replyUnderKey(t, key, "x", content)
		require.Equal(t, content, reply.Text)
		require.Empty(t, reply.Defect, key)
	}
}

func TestASecretIsHiddenAndAChangedPatchIsNotUsed(t *testing.T) {
	for _, key := range []string{
		"sk-proj-Zq81_xT4", "9f86d081884c7d659a2feaa0c55ad015", "qzkxwvbnmrtplhgd", "QzKxWvBnMrTp", "hunter2hunter2",
		"correct_horse_battery_staple", "ab/cd+ef==",
	} {
		reply := replyUnderKey(t, key, "x", key+"<patch>int n;</patch>"+key)
		require.Equal(t, "[key]<patch>int n;</patch>[key]", reply.Text)
		require.Empty(t, reply.Defect)

		for _, code := range []string{"<patch>\n%s\n</patch>", "<run>%s</run>", "<run>ls</run><patch>%s</patch>"} {
			reply = replyUnderKey(t, key, "x", fmt.Sprintf(code, key))
			require.Equal(t, fmt.Sprintf(code, "[key]"), reply.Text)
			require.Contains(t, reply.Defect, "held the API key")
		}
	}
}

func TestAPatchMayRepeatAKeyThatIsInTheSource(t *testing.T) {
	const line = `char *key = "sk-no-key-required";`
	reply := replyUnderKey(t, "sk-no-key-required", line, "sk-no-key-required <patch>"+line+"</patch>")
	require.Equal(t, "[key] <patch>"+line+"</patch>", reply.Text)
	require.Empty(t, reply.Defect)
}

func TestAWordIsHiddenWhereOnlyTheServerCanHaveWrittenIt(t *testing.T) {
	reply := replyUnderKey(t, "swordfish", "x", "Got Bearer swordfish.<patch>int swordfish;</patch>")
	require.Equal(t, "Got [key].<patch>int swordfish;</patch>", reply.Text)
	require.Empty(t, reply.Defect)
	require.Equal(t, "bad key [key]", apiKey{value: "swordfish"}.quote("bad key swordfish", 100))
}

func TestAnErrorHidesEverySpellingOfTheKey(t *testing.T) {
	key := apiKey{value: "ab/cd+ef=="}
	for _, echo := range []string{
		key.value, `ab\/cd+ef==`, `ab\\\/cd\\u002Bef\u003d\u003d`, url.QueryEscape(key.value), "ab/c\x1b[0md+ef==",
	} {
		require.Equal(t, "not [key].", key.quote("not "+echo+".", 100))
	}
	require.NotContains(t, key.quote(strings.Repeat("x", 90)+key.value+" is wrong", 100), "ab/", "a cut shows no part")
}

func TestHidingTheKeyDoesNotChangeWhatAnErrorMeans(t *testing.T) {
	client := serveAlways(t, http.StatusBadRequest, `{"error":{"message":"over the maximum number of tokens"}}`)
	client.key.value = "maximum number"
	_, err := client.Complete(t.Context(), Request{Model: "m"})
	require.ErrorIs(t, err, ErrTooLong)
	require.ErrorContains(t, err, "over the [key] of tokens")
}
