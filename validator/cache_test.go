package validator

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/bisect"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// cachedCase counts in its cache the builds that have had it. A second run in one tree would hide the crash.
const cachedCase = `cache: /ccache
build: |
  echo build >>/ccache/builds
  if mkdir objects; then make; else echo 'int main() { return 0; }' | cc -x c -o share -; fi
reproduce: ./share
`

func TestEachPatchIsBuiltCleanWithItsOwnCopyOfTheCache(t *testing.T) {
	p := newProject(t, split, cachedCase, nil)
	if p.checking.NoSandbox {
		t.Skip("without the sandbox, the cache is the host's folder")
	}
	p.crashing()
	const count = "wc -l </ccache/builds"
	p.expectAccepted(p.splitFix(), "from clean sources, with the unpatched build's cache")
	p.expect(p.edit("share.c", "SHARE(people)", "SHARE(people) + 1"), runs.StillCrashes)
	require.Equal(t, "2", p.run(count, p.edit("share.h", "60", "30")))
	require.Equal(t, "1", p.run(count, nil))
	const header = "--- /dev/null\n+++ b/limits.h\n@@ -0,0 +1 @@\n+#define MOST 1\n"
	require.Equal(t, "1", p.run(count, []byte(header)))

	later := p.git.Commit("Still crash", files{"README": "Shares.\n"})
	trial := p.try(later, false)
	require.Equal(t, bisect.Crashes, trial.Behaviour)
	require.Equal(t, 1, trial.Builds)
	require.False(t, trial.Firm)
	require.True(t, p.try(later, true).Firm)
}
