package conclusion

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/mail"
	"github.com/code-researcher/code-researcher/internal/runs"
)

func TestAKernelsMailAccountsForItsToolsAndItsTests(t *testing.T) {
	result := runs.Result{Model: "some-model", Candidates: make([]runs.Candidate, 1)}
	result.Candidates[0].Verdict = runs.Accepted
	result.Baseline.Configuration = "It was small."
	draft := mail.Draft{Disclosure: config.Defaults().Disclosure}
	followKernelGuide(&work.Run{}, &result, &draft)
	require.Empty(t, draft.Disclosure)
	require.Regexp(t, `\(some-model\) wrote.* It was small\. Not tested: any test but the reproducer.* no Fixes line`,
		strings.Join(draft.Notes, " "))
	require.Contains(t, result.Baseline.Warnings[0], "Fixes:")

	result.Fixes = &runs.Culprit{}
	result.Candidates[0].Verdict = runs.Unverified
	own := mail.Draft{Disclosure: "Assisted-by: mine"}
	followKernelGuide(&work.Run{}, &result, &own)
	require.Equal(t, "Assisted-by: mine", own.Disclosure)
	require.Equal(t, []string{"Not tested: the patch was never run."}, own.Notes)
}

func TestSyzbotIsToldOfATreeOnlyIfItCanFetchIt(t *testing.T) {
	const bug = "https://dashboard.example/bug?extid=1"
	line := func(repo, closes string) string {
		return syzTest(config.Pinned{Case: config.Case{Repo: repo, Commit: "abc"}, Closes: closes})
	}
	require.Equal(t, "#syz test: git://git.example/linux.git abc", line("git://git.example/linux.git", bug))
	require.Equal(t, "#syz test", line("/home/ada/linux", bug))
	require.Equal(t, "#syz test", line("ssh://git.example/linux.git", bug))
	require.Empty(t, line("git://git.example/linux.git", ""))
}
