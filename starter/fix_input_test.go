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
	m := newTestMachine(t)
	m.script(goodModel)
	m.write("case/fine.txt", "7")
	result := decodeOutput[runs.Result](m.fix(inputFlags("case/fine.txt")...).requireExit(statusNotReproduced))
	require.Contains(t, result.Summary, "did not crash in 3 runs (exit status 1)")

	m.write("report.txt", "harness: table.c:7: lookup: Assertion `index != 3' failed.\n")
	result = decodeOutput[runs.Result](m.fix("--crash", "report.txt").requireExit(statusNotReproduced))
	require.Contains(t, result.Summary, "is not the reported")
	require.Empty(t, m.requests())
}

func TestAReportWithNoReproducerGivesAnUnverifiedPatch(t *testing.T) {
	m := newTestMachine(t)
	m.script(goodModel)
	m.write("case/report.txt", "table.c:9:16: runtime error: index 4 out of bounds for type 'int [4]'\n")
	m.write("case/case.yaml", "repo: src\ncrash: report.txt\nbuild: cc -c table.c\n")
	result := decodeOutput[runs.Result](m.fix().requireExit(statusNoPatch))
	require.Equal(t, runs.Unverified, result.Verdict)
	require.Contains(t, strings.ToLower(m.read("out/fix.patch")), "unverified")
}

func TestBadInputNamesTheCauseAndTheCure(t *testing.T) {
	m := newTestMachine(t)
	m.fix().requireRefusal("set OPENAI_API_KEY")
	m.script(goodModel)
	m.write("case/misspelt.yaml", caseFile+"tset: true\n")
	m.start("fix", "case/misspelt.yaml").requireRefusal(`did you mean "test"?`)
	m.start("bisect", "http://127.0.0.1:1/bug?extid=1").requireRefusal("only `fix` takes an address")
	m.write("case/fix.patch", "the maintainers' own")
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
		fix := m.fix(flags...)
		fix.requireRefusal(message)
		require.Contains(t, fix.stdout.String(), "{", "one JSON object, even now")
	}

	m.mkdir("bin")
	m.setenv("PATH=" + m.path("bin"))
	m.fix().requireRefusal("git is not on PATH")
	require.NoError(t, os.Symlink("/usr/bin/git", m.path("bin/git")))
	m.fix().requireRefusal("ctags")
	require.Empty(t, m.requests())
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
	m := newTestMachine(t)
	m.script(goodModel)
	m.write("a mail.eml", mailedReport)
	n := newcomer{testMachine: m, shellEnv: m.env}
	const pipeline = `cat "a mail.eml" | "$SELF" fix --repo case/src --crash - -k 1 --out "my results" --branch mended`
	printed, err := n.trySh(pipeline, "SELF="+testProgram(t))
	require.EqualError(t, err, "exit status 1", printed)
	require.Contains(t, m.requests(runs.Analysis)[0].text(), "lookup at table.c:9")
	require.Contains(t, printed, "\nunverified: ")
	require.Contains(t, m.read("my results/fix.patch"), "(unverified)")
	require.Contains(t, m.read("my results/report.html"), "it is unverified")
	require.Contains(t, m.read("my results/result.json"), `"outcome": "unverified"`)
	require.EqualValues(t, runs.OutcomeUnverified, m.onlyRun().State)
	require.Empty(t, m.repo.Git("branch", "--list", "mended"))

	validate := m.start("validate", "--repo", "case/src", "--crash", "a mail.eml",
		"--patch", "my results/fix.patch", "--json")
	require.Equal(t, runs.Unverified, decodeOutput[validator.Result](validate.requireExit(statusNoPatch)).Verdict)
}

func TestTheOpeningShowsAHarnessThatOnlyAScriptNames(t *testing.T) {
	m := newTestMachine(t)
	m.write("case/build.sh", buildCommand+"\n")
	m.script(goodModel)
	m.fix("--build", `sh "$CASE_DIR/build.sh"`).requireExit(statusOK)
	require.Contains(t, m.requests()[0].text(), harnessSource)
}
