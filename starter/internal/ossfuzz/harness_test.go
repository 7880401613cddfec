package ossfuzz

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/validator"
)

type files = map[string]string

// user has a folder and a state of their own.
type user struct {
	testing.TB
	dir      string
	state    config.State
	warnings []string
}

func newUser(tb testing.TB) *user {
	if err := sandbox.Check(tb.Context()); err != nil {
		tb.Skip("an image needs the sandbox:", err)
	}
	u := &user{TB: tb, dir: tb.TempDir()}
	var err error
	u.state, err = config.Open(tb.Context(), u.path("state"))
	require.NoError(tb, err)
	tb.Cleanup(func() {
		require.NoError(tb, u.state.Close())
		require.NoError(tb, buildtree.RemoveAll(u.path("state")))
	})
	return u
}

func (u *user) path(name string) string { return filepath.Join(u.dir, name) }

func (u *user) write(name, content string) string {
	require.NoError(u, os.MkdirAll(filepath.Dir(u.path(name)), 0o755))
	require.NoError(u, os.WriteFile(u.path(name), []byte(content), 0o755))
	return u.path(name)
}

func (u *user) read(path string) string {
	content, err := os.ReadFile(path)
	require.NoError(u, err)
	return string(content)
}

func (u *user) newRepo(name string) *gittest.Repo {
	require.NoError(u, os.MkdirAll(u.path(name), 0o755))
	return gittest.New(u, u.path(name))
}

const caseName = "the bug/case.yaml"

func (u *user) init(r Request) (Result, error) {
	u.warnings = nil
	r.Out = u.path(caseName)
	r.Say = func(string) {}
	r.Warn = func(line string) { u.warnings = append(u.warnings, line) }
	return Init(u.Context(), u.state, r)
}

func (u *user) loadCase() config.Pinned {
	pinned, err := u.state.LoadCase(u.Context(), u.path(caseName), config.Case{})
	require.NoError(u, err)
	return pinned
}

// edit returns a patch, and leaves the checkout as it was.
func (u *user) edit(repo *gittest.Repo, file, old, replacement string) []byte {
	path := filepath.Join(repo.Dir, file)
	content := u.read(path)
	require.Contains(u, content, old)
	require.NoError(u, os.WriteFile(path, []byte(strings.Replace(content, old, replacement, 1)), 0o644))
	repo.Git("diff", "--output="+u.path("edit.diff"), file)
	require.NoError(u, os.WriteFile(path, []byte(content), 0o644))
	return []byte(u.read(u.path("edit.diff")))
}

func (u *user) expect(diff []byte, settings config.Checking, verdict runs.Verdict) validator.Result {
	u.Helper()
	result, err := validator.Validate(u.Context(), u.state,
		validator.Request{Case: u.loadCase(), Patch: diff, Settings: settings})
	require.NoError(u, err)
	require.Equal(u, verdict, result.Verdict, "%s\n%s\n%s", result.Baseline.Summary, result.Summary, result.Output)
	return result
}

// look returns what a script prints in a patch's build, or in the unpatched one.
func (u *user) look(script string, diff []byte) string {
	v, err := validator.New(u.Context(), u.state.Dir, u.state.Blobs, u.loadCase(), config.Defaults().Checking)
	require.NoError(u, err)
	baseline, err := v.Reproduce(u.Context())
	require.NoError(u, err)
	output, err := v.Run(u.Context(), baseline, validator.Experiment{Script: script, Patch: diff})
	require.NoError(u, err)
	return output
}
