package starter

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/validator"
)

func TestNoModelIsAskedWithoutTheCrash(t *testing.T) {
	b := newBench(t)
	b.script(goodModel)
	b.write("case/fine.txt", "7")
	result := decoded[runs.Result](b.fix(inputFlags("case/fine.txt")...).ends(statusNotReproduced))
	require.Contains(t, result.Summary, "did not crash in 3 runs (exit status 1)")

	b.write("report.txt", "harness: table.c:7: lookup: Assertion `index != 3' failed.\n")
	result = decoded[runs.Result](b.fix("--crash", "report.txt").ends(statusNotReproduced))
	require.Contains(t, result.Summary, "is not the reported")
	require.Empty(t, b.requests())
}

func TestAReportWithNoReproducerGivesAnUnverifiedPatch(t *testing.T) {
	b := newBench(t)
	b.script(goodModel)
	b.write("case/report.txt", "table.c:9:16: runtime error: index 4 out of bounds for type 'int [4]'\n")
	b.write("case/case.yaml", "repo: src\ncrash: report.txt\nbuild: cc -c table.c\n")
	result := decoded[runs.Result](b.fix().ends(statusNoPatch))
	require.Equal(t, runs.Unverified, result.Verdict)
	require.Contains(t, strings.ToLower(b.read("out/fix.patch")), "unverified")
}

func TestBadInputNamesTheCauseAndTheCure(t *testing.T) {
	b := newBench(t)
	b.fix().requireRefusal("set OPENAI_API_KEY")
	b.script(goodModel)
	b.write("case/misspelt.yaml", caseFile+"tset: true\n")
	b.start("fix", "case/misspelt.yaml").requireRefusal(`did you mean "test"?`)
	b.write("case/fix.patch", "the maintainers' own")
	for message, flags := range map[string][]string{
		"nowhere":                  {"--repo", "nowhere"},
		"no-such-commit":           {"--commit", "no-such-commit"},
		"absent.c: No such file":   {"--build", "cc absent.c"},
		"did not start":            {"--reproduce", "./absent"},
		"give at least 1":          {"-k", "0"},
		"unknown flag":             {"--colour"},
		"would be overwritten":     {"--out", "case"},
		"correct the path in the ": {"--input", "absent.txt"},
	} {
		fix := b.fix(flags...)
		fix.requireRefusal(message)
		require.Contains(t, fix.stdout.String(), "{", "one JSON object, even now")
	}

	b.mkdir("bin")
	b.setenv("PATH=" + b.path("bin"))
	b.fix().requireRefusal("git is not on PATH")
	require.NoError(t, os.Symlink("/usr/bin/git", b.path("bin/git")))
	b.fix().requireRefusal("ctags")
	require.Empty(t, b.requests())
}

// mailedReport has been quoted, wrapped and encoded on its way.
const mailedReport = "From: Ada <ada@example.org>\r\n" +
	"Content-Transfer-Encoding: quoted-printable\r\n" +
	"\r\n" +
	"Our CI says:\r\n" +
	"\r\n" +
	"> =3D=3D7=3D=3DERROR: AddressSanitizer: global-buffer-overflow on address\r\n" +
	"> 0x1 at pc 0x2 bp 0x3 sp 0x4\r\n" +
	"> READ of size 4 at 0x1 thread T0\r\n" +
	">     #0 0x2 in lookup\r\n" +
	"> /home/ci/my work/tab=\r\n" +
	"le.c:9:16\r\n"

func TestAMailedReportOnStandardInputGivesAPatchThatIsUnverifiedEverywhere(t *testing.T) {
	b := newBench(t)
	b.script(goodModel)
	b.write("a mail.eml", mailedReport)
	n := newcomer{bench: b, shellEnv: b.env}
	const pipeline = `cat "a mail.eml" | "$SELF" fix --repo case/src --crash - -k 1 --out "my results" --branch mended`
	printed, err := n.trySh(pipeline, "SELF="+testProgram(t))
	require.EqualError(t, err, "exit status 1", printed)
	require.Contains(t, b.requests(runs.Analysis)[0].text(), "lookup at table.c:9")
	require.Contains(t, printed, "\nunverified: ")
	require.Contains(t, b.read("my results/fix.patch"), "(unverified)")
	require.Contains(t, b.read("my results/report.html"), "it is unverified")
	require.Contains(t, b.read("my results/result.json"), `"outcome": "unverified"`)
	require.EqualValues(t, runs.OutcomeUnverified, b.onlyRun().State)
	require.Empty(t, b.repo.Git("branch", "--list", "mended"))

	validate := b.start("validate", "--repo", "case/src", "--crash", "a mail.eml",
		"--patch", "my results/fix.patch", "--json")
	require.Equal(t, runs.Unverified, decoded[validator.Result](validate.ends(statusNoPatch)).Verdict)
}
