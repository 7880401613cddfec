package forge

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
)

// Finding a route uses no network.
func TestTokenIsOnlyForTheForgeThatTheUserNamed(t *testing.T) {
	t.Parallel()
	const enterprise = "https://code.example/api/v3"
	for _, c := range []struct {
		origin, variable, value string
		options                 Options
		want                    string
	}{
		{origin: "git@github.com:team/ring.git", want: "https://api.github.com GITHUB_TOKEN team/ring"},
		{origin: "https://ci:pw@GitLab.com/a/b/ring/", want: "https://gitlab.com/api/v4 GITLAB_TOKEN a/b/ring"},
		{origin: "ssh://git@code.example:2222/team/ring", variable: "GITHUB_API_URL", value: enterprise,
			want: enterprise + " GITHUB_TOKEN team/ring"},
		{origin: "https://code.example/lab/team/ring.git", variable: "CI_API_V4_URL",
			value: "https://code.example/lab/api/v4/", want: "https://code.example/lab/api/v4 GITLAB_TOKEN team/ring"},
		{origin: "work:team/ring", options: Options{APIURL: enterprise}, want: enterprise + " GITHUB_TOKEN team/ring"},

		{origin: "https://gitlab.example/team/ring", options: Options{Forge: GitLab},
			want: "no token is known to be for"},
		{origin: "https://github.com/team/ring", variable: "GITHUB_API_URL", value: enterprise,
			want: "no token is known to be for"},
		{origin: "https://other.example/team/ring", options: Options{APIURL: enterprise}, want: "is at other.example"},
		{origin: "https://code.example/a/b", options: Options{APIURL: enterprise, PushTo: "https://other.example/c/b"},
			want: "is at other.example"},
		{origin: "https://code.example/a/b", options: Options{APIURL: "https://code.example"}, want: "add --forge"},
		{origin: "https://code.example/a/../b", options: Options{APIURL: enterprise}, want: "not a project on a forge"},
	} {
		env := map[string]string{"GITHUB_TOKEN": "GITHUB_TOKEN", "GITLAB_TOKEN": "GITLAB_TOKEN", c.variable: c.value}
		getenv := func(name string) string { return env[name] }
		found, err := findRoute(t.Context(), Run{Origin: c.origin}, c.options, getenv)
		if err != nil {
			assert.ErrorContains(t, err, c.want, c.origin)
			continue
		}
		assert.Equal(t, c.want, found.api.url.String()+" "+found.api.token+" "+found.target)
	}
}

func TestOptionsHoldNoSecret(t *testing.T) {
	t.Parallel()
	for _, options := range []Options{
		{Remote: "https://ada:hunter2@code.example/a/b"},
		{PushTo: "https://hunter2@code.example/a/b"},
		{APIURL: "https://code.example/api/v4?private_token=hunter2"},
		{APIURL: "http://code.example/api/v4"},
		{Forge: "gitea"},
	} {
		err := options.Check()
		require.True(t, fault.IsSetup(err), options)
		require.NotContains(t, err.Error(), "hunter2")
	}
	require.NoError(t, Options{Remote: "ssh://git@code.example/a/b", PushTo: "git@code.example:c/b"}.Check())
}
