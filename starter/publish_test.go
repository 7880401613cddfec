package starter

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/forge"
	"github.com/code-researcher/code-researcher/internal/forge/forgetest"
	"github.com/code-researcher/code-researcher/internal/runs"
)

func TestPublishARunAndItsRevision(t *testing.T) {
	m := newTestMachine(t)
	const revisedCondition = "(unsigned)index >= SIZE"
	m.script(func(ctx context.Context, r request) string {
		if r.is(runs.Synthesis, 2) {
			return patchReply(revisedCondition)
		}
		return goodModel(ctx, r)
	})
	server := forgetest.New(t)
	project := server.AddProject("team/table", "public", m.repo)
	m.repo.Git("remote", "add", "origin", project.URL)
	m.setenv("GITHUB_API_URL="+server.URL+"/api/v3", "GH_TOKEN="+forgetest.Token)
	first := decodeOutput[runs.Result](m.fix().requireExit(statusOK))

	require.Contains(t, m.run("publish", first.Run, "--dry-run").stdout.String(), "The bound is off by one.")
	m.start("publish", first.Run).requireRefusal("--allow-public")
	require.Empty(t, server.Requests())
	// Whatever the user's settings say, the push must go to the repository that was checked.
	m.write(".gitconfig", "[url \""+server.URL+"/elsewhere\"]\npushInsteadOf = "+server.URL+"\n")
	opened := decodeOutput[forge.Publication](
		m.run("publish", first.Run, "--remote", project.URL, "--allow-public", "--json"))
	require.Contains(t, project.Git("show", opened.Branch+":table.c"), goodCondition)
	require.Contains(t, server.Requests()[0].Body, "- reproducer: **passed**")

	const remark = "Compare once.\n--- a/table.h\n+++ b/table.h\n@@ -1 +1 @@\n-#define SIZE 4\n+#define SIZE 4u"
	second := decodeOutput[runs.Result](
		m.run("revise", first.Run, "--comment", remark, "--out", "v2", "--branch", "v2", "--json"))
	for _, want := range []string{"Subject: [PATCH v2] ", "  | Compare once.\n", "  | -\tif (" + goodCondition} {
		require.Contains(t, m.read("v2/fix.patch"), want)
	}
	require.Contains(t, m.run("publish", second.Run, "--allow-public").stdout.String(), "updated: "+opened.URL)
	require.Len(t, server.Requests(), 1)
	require.Equal(t, m.repo.Git("rev-parse", "v2"), project.Git("rev-parse", opened.Branch))
	require.Empty(t, m.filesHolding(forgetest.Token))

	m.write("my.patch", m.read("v2/fix.patch"))
	m.validate("case/case.yaml").requireExit(statusOK)
}

func TestOnlyPatchesThatWereHandedBackCountAsVersions(t *testing.T) {
	t.Parallel()
	var job activities.Job
	revise := func(id string, outcome runs.Outcome, best runs.Candidate) {
		job.Revision = nextRevision(job, runs.Result{Run: id, Outcome: outcome, Candidates: []runs.Candidate{best}}, "")
	}
	revise("a", runs.OutcomeNoPatch, runs.Candidate{Patch: "rejected"})
	require.Equal(t, 1, job.Version())
	revise("b", runs.OutcomeAccepted, runs.Candidate{Patch: "v1"})
	require.Equal(t, 2, job.Version())
	revise("c", runs.OutcomeNoPatch, runs.Candidate{Patch: "rejected"})
	require.Equal(t, 2, job.Version())
	require.EqualValues(t, "v1", job.Revision.Previous)
	revise("d", runs.OutcomeAccepted, runs.Candidate{Patch: "v2"})
	require.Equal(t, 3, job.Version())
	require.Equal(t, "a", job.Revision.First)

	job.Revision = &activities.Revision{Comment: "as an earlier release stored it"}
	require.Equal(t, 2, job.Version())
	revise("e", runs.OutcomeAccepted, runs.Candidate{Patch: "v2"})
	require.Equal(t, 3, job.Version())
}

func TestANightPublishesItsNewPatchesAndTriesAgainAfterARefusal(t *testing.T) {
	m := newFuzzedMachine(t, map[string]string{"crash-1": "4"})
	m.script(goodModel)
	server := forgetest.New(t)
	m.repo.Git("remote", "add", "origin", server.AddProject("team/table", "public", m.repo).URL)
	m.setenv("GITHUB_API_URL="+server.URL+"/api/v3", "GH_TOKEN="+forgetest.Token)
	m.nightly("run", "--allow-public").requireRefusal("without --publish")

	refused := m.runNight("--publish")
	require.Contains(t, refused.Problems[0].Detail, "--allow-public")
	require.Empty(t, server.Requests())

	allowed := m.runNight("--publish", "--allow-public")
	require.Empty(t, allowed.Problems)
	require.Len(t, server.Requests(), 1)
	require.Contains(t, m.read("nights/latest/digest.html"), `href="`+allowed.Open[0].Request+`">Request`)
	require.Empty(t, m.filesHolding(forgetest.Token))
}
