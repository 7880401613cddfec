package forge

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/forge/forgetest"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

func TestOneRequestFollowsAPatchToItsEnd(t *testing.T) {
	onBothForges(t, func(d *desk, _ Kind) {
		first := d.accept(firstID, "new")
		d.commitOn("main") // the user has not fetched this
		checkout := d.files(d.user.Dir)

		preview := d.publish(first, Options{DryRun: true})
		d.requireNothingSent()
		opened := d.publish(first, Options{})
		require.Equal(d, Opened, opened.Action)
		require.Equal(d, preview.Commit, d.project.Git("rev-parse", ownBranch))
		require.Equal(d, "ring: use new\n\nIt fixes # 7, says @ ada.\n\nCloses: https://bugs.example.org/bug?id=1",
			d.project.Git("log", "--format=%B", "main.."+ownBranch))
		request := d.server.Requests()[0]
		require.True(d, request.Draft)
		require.Equal(d, "main", request.Base)
		require.Equal(d, preview.Body, request.Body)
		for _, want := range []string{
			"A language model, ` writer `, wrote", "The ring is read past its end.", "- reproducer: **passed**",
			"- neighbours: **partial** ` 5 of 90 inputs `", "- fuzz: **not-run**", "Not tried: the project's tests",
			"- test-never-ran in ` test.c `: ` nothing builds it `", "+pop();",
		} {
			require.Contains(d, request.Body, want)
		}
		require.NotContains(d, request.Body, "+new", "the fix is not a part of the test")
		require.Equal(d, Unchanged, d.publish(first, Options{}).Action)

		second := d.accept("ring-2", "newer")
		second.Version = 2
		second.Remark = "Be bolder."
		updated := d.publish(second, Options{})
		require.Equal(d, Updated, updated.Action)
		require.Equal(d, opened.URL, updated.URL)
		require.Equal(d, "newer", d.project.Git("show", ownBranch+":ring.c"))
		request = d.server.Requests()[0]
		require.True(d, request.Draft)
		require.Contains(d, request.Title, "ring: use newer")
		require.Contains(d, request.Body, "Be bolder.")
		d.requireRefusal(first, Options{}, "holds a later version, from the run ring-2")

		d.server.Edit(1, func(r *forgetest.Request) { r.State = "closed" })
		d.requireRefusal(second, Options{}, opened.URL+" has been closed")
		d.server.Edit(1, func(r *forgetest.Request) { r.State = "merged" })
		d.requireRefusal(second, Options{}, opened.URL+" has been merged")
		require.Len(d, d.server.Requests(), 1)
		require.Equal(d, checkout, d.files(d.user.Dir))
		require.NotContains(d, fmt.Sprint(d.files(d.storeDir)), forgetest.Token)
	})
}

func TestForkGetsTheBranchAndIsRemembered(t *testing.T) {
	onBothForges(t, func(d *desk, _ Kind) {
		fork := d.server.AddProject("ada/ring", "private", d.user)
		d.user.Git("remote", "add", "mine", "git@127.0.0.1:ada/ring.git")
		d.project.Git("branch", "stable", "main")
		run := d.accept(firstID, "new")
		d.publish(run, Options{PushTo: "mine", Base: "stable", Closes: 12})
		require.Equal(d, "new", fork.Git("show", ownBranch+":ring.c"))
		require.Empty(d, d.project.Git("for-each-ref", heads+branchPrefix))
		require.Same(d, fork, d.server.Requests()[0].Source)
		require.Same(d, d.project, d.server.Requests()[0].Target)

		d.server.Edit(1, func(r *forgetest.Request) {
			r.Title = "ready"
			r.Draft = false
		})
		require.Equal(d, Updated, d.publish(run, Options{}).Action)
		request := d.server.Requests()[0]
		require.False(d, request.Draft)
		require.Equal(d, "stable", request.Base)
		require.Contains(d, request.Body, "\nCloses #12\n")
		d.requireRefusal(run, Options{PushTo: "origin"}, "has a request already")
	})
}

func TestOthersCommitsAreNeverReplaced(t *testing.T) {
	d := newDesk(t, GitHub)
	run := d.accept(firstID, "new")
	d.project.Git("branch", ownBranch, "main")
	d.requireRefusal(run, Options{}, "somebody else has pushed")
	d.project.Git("branch", "--delete", ownBranch)
	d.publish(run, Options{})

	// This commit comes between the look at the branch and the push.
	var theirs atomic.Value
	d.server.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Query().Get("service") == "git-receive-pack" {
			theirs.Store(d.commitOn(ownBranch))
		}
		return false
	})
	second := d.accept("ring-2", "newer")
	d.requireRefusal(second, Options{}, "git push failed")
	d.requireRefusal(second, Options{}, "somebody else has pushed")
	require.Equal(t, theirs.Load(), d.project.Git("rev-parse", ownBranch))
	require.Equal(t, "ring: use new", d.server.Requests()[0].Title)
}

func TestUnpublishedCommitsStayAtHome(t *testing.T) {
	d := newDesk(t, GitLab)
	d.user.Commit("work in progress", map[string]string{"secret": "plans\n"})
	run := d.accept(firstID, "new")
	d.requireRefusal(run, Options{}, "is not in the branch main of team/ring")
	d.requireRefusal(run, Options{Base: "mai*"}, `has no branch "mai*"`)
	d.requireNothingSent()
}

func TestShallowCloneIsEnough(t *testing.T) {
	d := newDesk(t, GitHub)
	d.user.Commit("ring: explain", map[string]string{"README": "A ring.\n"})
	d.project.Git("fetch", d.user.Dir, "main:main")
	run := d.accept(firstID, "new")
	dir := t.TempDir()
	d.user.Git("clone", "--depth=1", "file://"+d.user.Dir, dir)
	d.commitOn("main")
	var err error
	run.Repo, err = git.Open(t.Context(), dir)
	require.NoError(t, err)
	run.Origin = d.project.URL
	require.Equal(t, Opened, d.publish(run, Options{}).Action)
}

func TestMemorySafetyBugNeedsLeaveToGoPublic(t *testing.T) {
	onBothForges(t, func(d *desk, _ Kind) {
		run := d.accept(firstID, "new")
		var open *forgetest.Project
		for _, visibility := range []string{"internal", "", "public"} {
			open = d.server.AddProject("all"+visibility+"/ring", visibility, d.user)
			d.requireRefusal(run, Options{Remote: open.URL, PushTo: "origin"}, "may be a memory-safety bug")
		}
		d.requireRefusal(run, Options{PushTo: open.URL}, "may be a memory-safety bug")
		d.requireNothingSent(open)
		require.Contains(d, d.publish(run, Options{Remote: open.URL, AllowPublic: true}).Warnings[0], "memory-safety")
		d.requireRefusal(run, Options{}, "add --allow-public")

		d.crash = crash.Report{Kind: "memory leak", Class: crash.Leak}
		leak := d.accept("ring-2", "newer")
		leak.Series = ""
		d.requireRefusal(leak, Options{PushTo: open.URL}, "would show the code of team/ring")
		require.Empty(d, d.publish(leak, Options{Remote: open.URL, DryRun: true}).Warnings)
	})
}

func TestDoubtCountsAsMemorySafety(t *testing.T) {
	t.Parallel()
	blobs, err := store.Open(t.TempDir())
	require.NoError(t, err)
	defer blobs.Close()
	judge := func(log string, replays ...runs.Replay) bool {
		report, err := crash.Parse(strings.NewReader(log))
		require.NoError(t, err, log)
		ref, err := store.Save(t.Context(), blobs, report)
		require.NoError(t, err)
		best := runs.Candidate{Judgement: runs.Judgement{Replays: replays}}
		result := runs.Result{Baseline: runs.Baseline{Report: ref}, Candidates: []runs.Candidate{best}}
		sensitive, err := mayBeMemorySafety(t.Context(), blobs, result)
		require.NoError(t, err)
		return sensitive
	}
	const division = "a.c:1:2: runtime error: division by zero\n"
	require.False(t, judge(division))
	require.False(t, judge("==1== ERROR: libFuzzer: timeout after 25 seconds\n"))
	require.False(t, judge("==1== ERROR: libFuzzer: out-of-memory (used: 2100Mb; limit: 2048Mb)\n"))
	require.True(t, judge(division, runs.Replay{Effect: runs.OldBug}))
	require.True(t, judge("a.c:1:2: runtime error: index 4 out of bounds for type 'int[4]'\n"))
	require.True(t, judge("a.c:1:2: runtime error: signed integer overflow: 2147483647 + 1\n"))
	require.True(t, judge("a: a.c:3: pop: Assertion `i < n' failed.\n"))
}

func TestMissingAndWeakTokens(t *testing.T) {
	onBothForges(t, func(d *desk, kind Kind) {
		run := d.accept(firstID, "new")
		d.setToken("")
		d.requireRefusal(run, Options{}, "set "+strings.ToUpper(string(kind))+"_TOKEN")
		require.Contains(d, d.publish(run, Options{DryRun: true}).Warnings[0], "nothing was checked")
		d.setToken("a-wrong-token")
		refusal := d.requireRefusal(run, Options{}, "is wrong or has expired")
		require.NotContains(d, refusal, "a-wrong-token")
		d.setToken(forgetest.ReadOnlyToken)
		d.requireRefusal(run, Options{}, kind.rights())
		d.requireNothingSent()
	})
}

func TestOutageAfterThePushIsMadeGood(t *testing.T) {
	onBothForges(t, func(d *desk, _ Kind) {
		d.server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			opens := r.Method == http.MethodPost && strings.HasPrefix(r.URL.Path, "/api/")
			if opens {
				w.Header().Set("Retry-After", "7")
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			return opens
		})
		_, err := d.try(d.accept(firstID, "new"), Options{})
		require.ErrorContains(d, err, "is in team/ring, but its request could not be opened")
		wait, _ := fault.AsOutage(err)
		require.Equal(d, 7*time.Second, wait)
		d.server.Intercept(nil)
		require.Equal(d, Opened, d.publish(d.accept("ring-2", "newer"), Options{}).Action)
	})
}

func TestTokenFollowsNoRedirect(t *testing.T) {
	onBothForges(t, func(d *desk, _ Kind) {
		var calls atomic.Int32
		other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
		defer other.Close()
		run := d.accept(firstID, "new")
		for prefix, message := range map[string]string{"/api/": "redirect is not followed", "/team/": "error: 307"} {
			d.server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
				moved := strings.HasPrefix(r.URL.Path, prefix)
				if moved {
					http.Redirect(w, r, other.URL+r.URL.RequestURI(), http.StatusTemporaryRedirect)
				}
				return moved
			})
			d.requireRefusal(run, Options{}, message)
		}
		d.server.Intercept(nil)
		d.project.URL = strings.Replace(other.URL, "127.0.0.1", "localhost", 1) + "/team/ring.git"
		d.requireRefusal(run, Options{}, "the token goes only to 127.0.0.1")
		require.Zero(d, calls.Load())
	})
}

func TestRunsWithNothingToPublish(t *testing.T) {
	d := newDesk(t, GitHub)
	run := Run{Ledger: runs.Ledger{Blobs: d.blobs, ID: firstID}, Repo: d.repo}
	d.requireRefusal(run, Options{}, "has not ended")
	require.NoError(t, run.Ledger.SetPaused(t.Context(), runs.Result{Outcome: runs.OutcomeAccepted}))
	d.requireRefusal(run, Options{}, "is paused")
	require.NoError(t, run.Ledger.End(t.Context(), runs.Result{Outcome: runs.OutcomeUnverified}))
	d.requireRefusal(run, Options{}, "no accepted patch to publish: its outcome is unverified")
	require.NoError(t, run.Ledger.End(t.Context(), runs.Result{Outcome: runs.OutcomeAccepted}))
	d.requireRefusal(run, Options{}, "only judged a patch")
}
