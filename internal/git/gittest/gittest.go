// Package gittest makes real git repositories for tests.
package gittest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
)

// Repo is a repository whose commits are one day apart, so that their ids and order repeat.
type Repo struct {
	Dir string
	t   require.TestingT
	day int
}

// New runs git init in dir, with any further options.
func New(t require.TestingT, dir string, options ...string) *Repo {
	r := &Repo{Dir: dir, t: t}
	r.Git(append([]string{"init", "--quiet", "--initial-branch=main"}, options...)...)
	return r
}

// Git runs git in the repository, free of the user's settings, and returns its trimmed output.
func (r *Repo) Git(args ...string) string {
	r.day++
	date := fmt.Sprintf("%d +0000", 1_600_000_000+r.day*86400)
	cmd := exec.Command("git", args...)
	cmd.Dir = r.Dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_DATE=" + date, "GIT_COMMITTER_DATE=" + date,
		"GIT_AUTHOR_NAME=Ada", "GIT_AUTHOR_EMAIL=ada@example.org",
		"GIT_COMMITTER_NAME=Ada", "GIT_COMMITTER_EMAIL=ada@example.org",
	}
	out, err := cmd.CombinedOutput()
	require.NoError(r.t, err, "git %v: %s", args, out)
	return strings.TrimSpace(string(out))
}

// Commit writes the files, commits everything in the work tree and returns the commit's id.
func (r *Repo) Commit(message string, files map[string]string) string {
	for name, content := range files {
		path := filepath.Join(r.Dir, name)
		require.NoError(r.t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(r.t, os.WriteFile(path, []byte(content), 0o644))
	}
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message", message)
	return r.Git("rev-parse", "HEAD")
}
