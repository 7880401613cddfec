package starter

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/runs"
)

const mailedReport = "From: Ada <ada@example.org>\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\nOur CI says:\r\n\r\n" +
	"> =3D=3D7=3D=3DERROR: AddressSanitizer: global-buffer-overflow on address\r\n> 0x1 at pc 0x2 bp 0x3 sp 0x4\r\n" +
	"> READ of size 4 at 0x1 thread T0\r\n>     #0 0x2 in lookup\r\n> /home/ci/my work/tab=\r\nle.c:9:16\r\n"

func TestAMailedReportOnStandardInputGivesAPatchThatIsUnverifiedEverywhere(t *testing.T) {
	b := newBench(t)
	b.script(goodModel)
	b.write("a mail.eml", mailedReport)
	n := newcomer{bench: b, shell: b.env}
	printed, err := n.trySh(`cat "a mail.eml" | "$SELF" fix --repo case/src --crash - -k 1 --out "my results" --branch mended`, "SELF="+testProgram(t))
	require.EqualError(t, err, "exit status 1", printed)
	require.Contains(t, b.requests(runs.Analysis)[0].text(), "lookup at table.c:9")
	require.Contains(t, printed, "\nunverified: ")
	require.Contains(t, b.read("my results/fix.patch"), "(unverified)")
	require.Contains(t, b.read("my results/report.html"), "it is unverified")
	require.Contains(t, b.read("my results/result.json"), `"outcome": "unverified"`)
	require.EqualValues(t, runs.OutcomeUnverified, b.onlyRun().State)
	require.Empty(t, b.repo.Git("branch", "--list", "mended"))

	validated := b.start("validate", "--repo", "case/src", "--crash", "a mail.eml", "--patch", "my results/fix.patch", "--json").ends(statusNoPatch)
	require.Equal(t, runs.Unverified, decoded[validation](validated).Verdict)
}
