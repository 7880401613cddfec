package mirror

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

func TestEveryFetchUsesTheUsersWayToTheRemote(t *testing.T) {
	origin := gittest.New(t, t.TempDir())
	dir := state.Dir(t.TempDir())
	// This stands in for ssh: it drops the host's name, and runs the command here.
	t.Setenv("GIT_SSH_COMMAND", `sh -c 'eval "$2"' ssh`)
	t.Setenv("GIT_SSH_VARIANT", "simple")
	for _, message := range []string{"first", "second"} {
		tip := origin.Commit(message, map[string]string{"a.c": message})
		repo, err := Open(t.Context(), dir, "ssh://127.0.0.1:"+origin.Dir, "HEAD")
		require.NoError(t, err)
		got, err := repo.Resolve(t.Context(), "HEAD")
		require.NoError(t, err)
		require.Equal(t, tip, got)
	}
}

func TestAFetchIsGivenOnlyWhatReachesTheRemote(t *testing.T) {
	wanted := map[string]bool{
		"SSH_AUTH_SOCK": true, "https_proxy": true, "NO_PROXY": true, "SSL_CERT_FILE": true, "GIT_SSL_CAINFO": true,
		"SSH_ASKPASS": true, "DBUS_SESSION_BUS_ADDRESS": true, "GH_TOKEN": true, "LISTED_TOKEN": true,
		"MY_KEY": false, "OPENAI_API_KEY": false, "AWS_SECRET_ACCESS_KEY": false, "GIT_NAMESPACE": false,
	}
	for name := range wanted {
		t.Setenv(name, "made-up")
	}
	t.Setenv("CODE_RESEARCHER_GIT_VARIABLES", "OTHER, LISTED_TOKEN")
	record := filepath.Join(t.TempDir(), "environment")
	// This stands in for ssh as above, and records what it was given.
	t.Setenv("GIT_SSH_COMMAND", fmt.Sprintf(`env >>'%s'; sh -c 'eval "$2"' ssh`, record))
	t.Setenv("GIT_SSH_VARIANT", "simple")
	origin := gittest.New(t, t.TempDir())
	tip := origin.Commit("first", nil)
	remote := "ssh://127.0.0.1:" + origin.Dir

	_, err := Open(t.Context(), state.Dir(t.TempDir()), remote, tip)
	require.NoError(t, err)
	_, err = OpenShared(t.Context(), state.Dir(t.TempDir()), "linux", remote, tip)
	require.NoError(t, err)

	content, err := os.ReadFile(record)
	require.NoError(t, err)
	environment := strings.Split(string(content), "\n")
	for name, want := range wanted {
		assert.Equal(t, want, slices.Contains(environment, name+"=made-up"), name)
	}
}

func TestACredentialHelperKeepsTheVariablesThatItNames(t *testing.T) {
	origin := gittest.New(t, t.TempDir())
	tip := origin.Commit("first", nil)
	origin.Git("update-server-info")
	files := http.FileServer(http.Dir(filepath.Join(origin.Dir, ".git")))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "ada" || password != "made-up" {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		files.ServeHTTP(w, r)
	}))
	defer server.Close()
	settings := filepath.Join(t.TempDir(), "gitconfig")
	origin.Git("config", "--file", settings, "credential.helper",
		`!f() { echo "username=$FORGE_USER"; echo "password=${FORGE_TOKEN}"; }; f`)
	t.Setenv("GIT_CONFIG_GLOBAL", settings)
	t.Setenv("no_proxy", "127.0.0.1")
	t.Setenv("FORGE_USER", "ada")
	t.Setenv("FORGE_TOKEN", "made-up")

	repo, err := Open(t.Context(), state.Dir(t.TempDir()), server.URL, "HEAD")
	require.NoError(t, err)
	require.True(t, has(t.Context(), repo, tip))
}

func TestEveryWayToARepositoryNamesTheCureForAMissingGit(t *testing.T) {
	origin := gittest.New(t, t.TempDir())
	tip := origin.Commit("first", nil)
	blobs, err := store.Open(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, Send(t.Context(), blobs, origin.Dir, tip))
	dir := state.Dir(t.TempDir())
	t.Setenv("PATH", t.TempDir())
	want := git.Check()
	require.True(t, fault.IsSetup(want), want)
	require.ErrorContains(t, want, "apt install git")

	_, err = git.Open(t.Context(), origin.Dir)
	require.Equal(t, want, err)
	_, err = Open(t.Context(), dir, "file://"+origin.Dir, tip)
	require.Equal(t, want, err)
	_, err = OpenShared(t.Context(), dir, "linux", "file://"+origin.Dir, tip)
	require.Equal(t, want, err)
	_, err = Receive(t.Context(), dir, blobs, origin.Dir, tip)
	require.Equal(t, want, err)
	require.Equal(t, want, Send(t.Context(), blobs, origin.Dir, tip))
}
