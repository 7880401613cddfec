package starter

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/forge/forgetest"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/runs"
)

const jsonTarget = `#include <stddef.h>
#include "cJSON.h"
int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	cJSON_Delete(cJSON_ParseWithLength(data, size));
	return 0;
}
`

const jsonCase = `repo: src
build: clang -g -fsanitize=address,fuzzer -I. -o fuzz "$CASE_DIR/target.c" cJSON.c
reproduce: ./fuzz "$INPUT"
test: cc -o selftest test.c cJSON.c -lm && ./selftest
`

// fuzzJSON leaves the crashes of four runs of libFuzzer in found/.
const fuzzJSON = `
clang -g -fsanitize=address,fuzzer -Icase/src -o fuzz case/target.c case/src/cJSON.c
for seed in 1 2 3 4; do
	mkdir seeds$seed
	printf '{"name of the parcel to be sent": "a parcel", "sizes": [10, 20, 30], %s}' \
		'"fragile": true, "to": {"floor": 2}' >seeds$seed/parcel
	./fuzz -seed=$seed -runs=2000000 -artifact_prefix=found/ seeds$seed 2>/dev/null || true
done
`

// jsonPatch refuses to read a string past the end of the input.
const jsonPatch = `<hypothesis>After a comma, a name is read without asking whether any input is left.</hypothesis>
<subject>Check that input is left before a string is read</subject>
<patch><replace file="cJSON.c"><old>
    /* not a string */
</old><new>
    if (cannot_access_at_index(input_buffer, 0))
    {
        goto fail;
    }

    /* not a string */
</new></replace></patch><actions>done</actions>`

// TestTheStoryOfACrash uses the real cJSON, libFuzzer and bug. The history is made up, since Debian's has no commit
// that brings the bug in. The model is scripted and the forge is a stand-in, so it says nothing of either.
func TestTheStoryOfACrash(t *testing.T) {
	laidOut := os.Getenv("STORY_CASE")
	if laidOut == "" {
		t.Skip("this needs cJSON's source; run it by `make test-story`")
	}
	m := newFuzzedMachine(t, nil)
	culprit := m.writeJSONHistory(laidOut)
	server := forgetest.New(t)
	project := server.AddProject("team/json", "private", m.repo)
	m.repo.Git("remote", "add", "origin", project.URL)
	m.setenv("GITHUB_API_URL="+server.URL+"/api/v3", "GH_TOKEN="+forgetest.Token)
	m.script(func(ctx context.Context, r request) string {
		if r.opensResearch() {
			m.waitFor(func() bool { return len(m.glob("state/store/runs/*/steps/*bisect*")) > 0 })
		} else if r.phase == runs.Analysis {
			return jsonPatch
		}
		return goodModel(ctx, r)
	})
	m.flags = append(m.flags, "--profile", "full", "--fuzz-time", "5s", "--publish")

	fuzz := exec.CommandContext(t.Context(), "sh", "-ec", fuzzJSON)
	fuzz.Dir = m.dir
	output, err := fuzz.CombinedOutput()
	require.NoError(t, err, "%s", output)
	inputs := m.glob("found/crash-*")
	require.Greater(t, len(inputs), 1)

	first := m.runNight()
	require.Equal(t, "Patched 1 of 1 crash.", first.Summary)
	require.Equal(t, len(inputs), first.Repairs[0].Hits)
	result := waitForJSON[runs.Result](m, "nights/latest/"+first.Open[0].Crash+"/result.json")
	small := result.Baseline.Minimised
	t.Logf("%d inputs. %s %s %s", len(inputs), small.Summary, result.Bisection.Summary, result.Evidence)
	require.NotEmpty(t, small.Input)
	require.Contains(t, m.requests()[0].text(), "after minimising")
	require.Contains(t, m.requests()[1].text(), "first crashes at commit "+culprit[:12])
	require.Equal(t, culprit, result.Fixes.ID)
	require.True(t, result.Fixes.Proved)
	require.Len(t, server.Requests(), 1)
	require.NotEmpty(t, first.Open[0].Request)
	calls := len(m.requests())

	branch := server.Requests()[0].Branch
	m.repo.Git("fetch", "--quiet", project.Dir, branch)
	m.commitFiller("meanwhile", 2)
	m.repo.Git("merge", "--quiet", "--no-edit", "FETCH_HEAD")
	second := m.runNight()
	require.Equal(t, "1 patch was merged. No crash was due.", second.Summary)
	require.Equal(t, project.Git("rev-parse", branch), second.Changes[0].By.ID)
	require.Empty(t, second.Open)
	require.Len(t, m.requests(), calls)
	require.Empty(t, m.filesHolding(forgetest.Token))
}

// writeJSONHistory makes the machine's case cJSON, where one commit among many undoes the fix of a real bug.
func (m *testMachine) writeJSONHistory(laidOut string) (culprit string) {
	m.write("case/target.c", jsonTarget)
	m.write("case/case.yaml", jsonCase)
	require.NoError(m, os.RemoveAll(m.repo.Dir))
	require.NoError(m, os.CopyFS(m.repo.Dir, os.DirFS(filepath.Join(laidOut, "src"))))
	require.NoError(m, os.RemoveAll(filepath.Join(m.repo.Dir, ".git")))
	m.repo = gittest.New(m.T, m.repo.Dir)
	buggy := m.read("case/src/cJSON.c")
	m.repo.Git("apply", filepath.Join(laidOut, "fix.patch"))
	m.repo.Git("add", "--all")
	m.repo.Commit("Import cJSON", nil)
	m.commitFiller("early", 12)
	culprit = m.repo.Commit("Drop a check that seems needless", map[string]string{"cJSON.c": buggy})
	m.commitFiller("late", 12)
	m.repo.Commit("Reword a comment", map[string]string{
		"cJSON.c": strings.Replace(buggy, "/* cJSON */", "/* The parser and the printer. */", 1),
	})
	return culprit
}
