package forge

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/forge/forgetest"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/mail"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

const (
	firstID   = "ring-1"
	ownBranch = branchPrefix + firstID
	testDiff  = "diff --git a/test.c b/test.c\nnew file mode 100644\n" +
		"--- /dev/null\n+++ b/test.c\n@@ -0,0 +1 @@\n+pop();\n"
)

var overflow = crash.Report{Kind: "heap-buffer-overflow", Class: crash.BadAccess}

// desk is a user's clone, store and environment, with a stand-in for the forge that the clone came from.
type desk struct {
	*testing.T
	server   *forgetest.Server
	project  *forgetest.Project
	user     *gittest.Repo
	repo     *git.Repo
	blobs    *store.Store
	storeDir string
	env      map[string]string
	// crash and started are those of the next run.
	crash   crash.Report
	started time.Time
}

func onBothForges(t *testing.T, test func(d *desk, kind Kind)) {
	t.Parallel()
	for _, kind := range []Kind{GitHub, GitLab} {
		t.Run(string(kind), func(t *testing.T) { test(newDesk(t, kind), kind) })
	}
}

// newDesk makes the test a parallel one. The project is private.
func newDesk(t *testing.T, kind Kind) *desk {
	t.Parallel()
	d := &desk{T: t, server: forgetest.New(t), storeDir: t.TempDir(), crash: overflow, started: time.Unix(1e9, 0)}
	d.user = gittest.New(t, t.TempDir(), "--template=")
	d.user.Commit("ring: add a ring", map[string]string{"ring.c": "old\n"})
	d.project = d.server.AddProject("team/ring", "private", d.user)
	d.user.Git("remote", "add", "origin", d.project.URL)
	d.env = map[string]string{"GITHUB_API_URL": d.server.URL + "/api/v3"}
	if kind == GitLab {
		d.env = map[string]string{"CI_API_V4_URL": d.server.URL + "/api/v4"}
	}
	d.setToken(forgetest.Token)
	var err error
	d.repo, err = git.Open(t.Context(), d.user.Dir)
	require.NoError(t, err)
	d.blobs, err = store.Open(d.storeDir)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, d.blobs.Close()) })
	return d
}

func (d *desk) setToken(token string) {
	d.env["GITHUB_TOKEN"] = token
	d.env["GITLAB_TOKEN"] = token
}

func (d *desk) put(content string) store.Ref {
	ref, err := d.blobs.Put(d.Context(), []byte(content))
	require.NoError(d, err)
	return ref
}

// accept stores a run of the first series, whose accepted patch gives ring.c a line and adds a test.
func (d *desk) accept(id, line string) Run {
	fix := "diff --git a/ring.c b/ring.c\n--- a/ring.c\n+++ b/ring.c\n@@ -1 +1 @@\n-old\n+" + line + "\n"
	commit := d.user.Git("rev-parse", "HEAD")
	d.started = d.started.Add(time.Hour)
	composed, err := mail.Compose(d.Context(), d.repo, mail.Draft{
		Commit: commit, Diff: []byte(fix + testDiff), Date: d.started, Subject: "ring: use " + line,
		Body: "It fixes #7, says @ada.", Checked: "All is well.", Closes: "https://bugs.example.org/bug?id=1",
	})
	require.NoError(d, err)
	report, err := store.Save(d.Context(), d.blobs, d.crash)
	require.NoError(d, err)
	ledger := runs.Ledger{Blobs: d.blobs, ID: id}
	require.NoError(d, ledger.End(d.Context(), runs.Result{
		Run: id, Commit: commit, Title: "overflow in pop", Started: d.started, Outcome: runs.OutcomeAccepted,
		Model: "writer", Mail: d.put(string(composed)), Baseline: runs.Baseline{Report: report, Summary: "It crashed."},
		Candidates: []runs.Candidate{{
			Hypothesis: "The ring is read past its end.", Patch: d.put(fix + testDiff), Fix: d.put(fix),
			Judgement: runs.Judgement{
				Verdict: runs.Accepted,
				Checks: []runs.Check{
					{Name: runs.ReproducerCheck, Status: runs.Passed, Evidence: "no crash in 3 runs"},
					{Name: runs.NeighboursCheck, Status: runs.Partial, Evidence: "5 of 90 inputs"},
					{Name: runs.FuzzCheck, Status: runs.NotRun, Evidence: "no fuzzer"},
				},
				Concerns: []runs.Concern{{Kind: runs.TestNeverRan, Detail: "nothing builds it", File: "test.c"}},
			},
		}},
	}))
	return Run{Ledger: ledger, Repo: d.repo, Origin: d.user.Dir, Series: firstID}
}

func (d *desk) try(run Run, options Options) (Publication, error) {
	return publish(d.Context(), run, options, func(name string) string { return d.env[name] })
}

func (d *desk) publish(run Run, options Options) Publication {
	d.Helper()
	publication, err := d.try(run, options)
	require.NoError(d, err)
	return publication
}

// requireRefusal returns the whole message.
func (d *desk) requireRefusal(run Run, options Options, message string) string {
	d.Helper()
	_, err := d.try(run, options)
	require.ErrorContains(d, err, message)
	require.True(d, fault.IsSetup(err), err)
	return err.Error()
}

func (d *desk) requireNothingSent(projects ...*forgetest.Project) {
	d.Helper()
	require.Empty(d, d.server.Requests())
	for _, project := range append(projects, d.project) {
		require.Empty(d, project.Git("for-each-ref", heads+branchPrefix))
	}
}

// files returns the content of every file below a folder.
func (d *desk) files(dir string) map[string]string {
	files := map[string]string{}
	require.NoError(d, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		files[path] = string(content)
		return err
	}))
	return files
}

// commitOn adds somebody's commit to a branch of the project.
func (d *desk) commitOn(branch string) string {
	id := d.project.Git("commit-tree", "-p", branch, "-m", "by hand", branch+"^{tree}")
	d.project.Git("update-ref", heads+branch, id)
	return id
}
