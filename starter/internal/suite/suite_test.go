package suite

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/eval"
	"github.com/code-researcher/code-researcher/internal/eval/score"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

// ground is a repository with a bug and then its fix, beside a folder for a suite.
type ground struct {
	*testing.T
	Pinner
	dir                  string
	repo                 *gittest.Repo
	cause, parent, fixed string
	diff                 string
}

func newGround(t *testing.T) *ground {
	g := &ground{T: t, dir: t.TempDir(), repo: gittest.New(t, t.TempDir())}
	g.cause = g.repo.Commit("add get", map[string]string{"get.c": "int get(int i)\n{\n\treturn table[i];\n}\n", "tools/elf.c": "int old;\n"})
	g.parent = g.repo.Commit("add a file", map[string]string{"README": "Hello.\n"})
	g.fixed = g.repo.Commit(fmt.Sprintf("bound get()\n\nFixes: %.12s", g.cause), map[string]string{"get.c": "int get(int i)\n{\n\treturn table[i & 3];\n}\n"})
	g.diff = g.repo.Git("diff", "HEAD~") + "\n"
	blobs, err := store.Open(t.TempDir())
	require.NoError(t, err)
	g.Pinner = Pinner{State: state.Dir(t.TempDir()), Blobs: blobs, Progress: func(int, string) {}}
	return g
}

func (g *ground) write(name, content string) {
	require.NoError(g, os.MkdirAll(filepath.Dir(filepath.Join(g.dir, name)), 0o755))
	require.NoError(g, os.WriteFile(filepath.Join(g.dir, name), []byte(content), 0o644))
}

func (g *ground) addCase(name, keys string) {
	g.write(name+"/case.yaml", fmt.Sprintf("repo: %s\ncommit: %s\nbuild: make\nreproduce: ./run\n%s", g.repo.Dir, g.parent, keys))
	g.write(name+"/fix.patch", g.diff)
}

func (g *ground) pinAll(path string) map[string]eval.Bug {
	entries, err := List(path, g.Keys)
	require.NoError(g, err)
	bugs, err := g.Pin(g.Context(), entries)
	require.NoError(g, err)
	named := map[string]eval.Bug{}
	for _, bug := range bugs {
		named[bug.Name] = bug
	}
	return named
}

func load[T any](g *ground, ref store.Ref) T {
	value, err := store.Load[T](g.Context(), g.Blobs, ref)
	require.NoError(g, err)
	return value
}

func TestACaseThatWouldShowItsFixIsCountedApart(t *testing.T) {
	g := newGround(t)
	g.addCase("good", "")
	g.write("good/fix.patch", strings.ReplaceAll("\ufeffBound it.\n\n- a list\n"+g.diff, "\n", "\r\n"))
	g.write("good/harness.c", "int main(void) { return table[i & 3]; }\n")
	g.addCase("copy", "")
	g.write("copy/upstream.txt", "From the list:\n\n"+g.diff)
	g.addCase("notes", "notes: fix.patch\n")
	g.addCase("mounted", "mounts: ..\n")
	g.addCase("history", "mounts: "+g.repo.Dir+"\n")
	g.addCase("unfixed", "")
	require.NoError(t, os.Remove(filepath.Join(g.dir, "unfixed/fix.patch")))
	g.write("caseless/fix.patch", g.diff)
	g.write("other/README", "Not a case.")
	require.NoError(t, os.Symlink("nowhere", filepath.Join(g.dir, "dangling")))
	g.Keys.Kernel = &config.Kernel{Accel: "tcg"}

	bugs := g.pinAll(g.dir)
	require.Len(t, bugs, 8)
	for name, problem := range map[string]string{
		"copy": "upstream.txt holds the known fix", "notes": "fix.patch holds the known fix", "mounted": "holds fix.patch",
		"history": "its later history", "caseless": "case.yaml", "dangling": "mend the link",
	} {
		require.Equal(t, score.BadSetup, bugs[name].Unusable, name)
		require.Contains(t, bugs[name].Problem, problem)
	}
	require.Contains(t, bugs["unfixed"].Warnings[0], "no known fix")
	require.Empty(t, bugs["good"].Problem)
	require.Len(t, load[config.Pinned](g, bugs["good"].Case).Files, 1)
	require.Equal(t, []string{"get.c:get"}, load[eval.KnownFix](g, bugs["good"].Fix).Functions)
	require.Equal(t, map[string]eval.Bug{"good": bugs["good"]}, g.pinAll(filepath.Join(g.dir, "good")), "one case is a suite too")

	g.repo.Commit("keep the case here", map[string]string{"bug/case.yaml": "repo: ..\nbuild: make\nreproduce: ./run\n", "bug/fix.patch": g.diff})
	require.Contains(t, g.pinAll(filepath.Join(g.repo.Dir, "bug"))["bug"].Problem, "commit holds bug/fix.patch")
}

func (g *ground) addRecord(id, parent, reproducer string) {
	diff, err := json.Marshal(g.diff)
	require.NoError(g, err)
	g.write(id+".json", fmt.Sprintf(`{"id": %q, "parent_of_fix_commit": %q, "fix-commits": [{"hash": %q}], "patch": %s,
		"crashes": [{"kernel-source-commit": %q, "kernel-config": "/config", "crash-report-link": "/report", %s}]}`, id, parent, g.fixed, diff, g.cause, reproducer))
}

func TestRecordsBecomeCasesAtTheParentOfTheirFix(t *testing.T) {
	g := newGround(t)
	mend := g.repo.Commit("tools: build with a new compiler", map[string]string{"tools/elf.c": "int new;\n", "README": "Later.\n"})
	defer func(usual []string) { backports = usual }(backports)
	backports = []string{"0123456789ab", mend}
	g.addRecord("a", g.parent, `"c-reproducer": "/repro"`)
	g.addRecord("gone", g.parent, `"c-reproducer": "/gone"`)
	g.addRecord("elsewhere", strings.Repeat("f", 40), `"c-reproducer": "/other"`)
	g.addRecord("syz", g.parent, `"syz-reproducer": "/syz"`)
	g.write("cut.json", `{"id": "cut`)
	g.write("ids.json", `["a"]`)
	var asked []string
	g.Keys.Repo, g.Download = g.repo.Dir, func(_ context.Context, link string) ([]byte, error) {
		if asked = append(asked, link); link == "/gone" {
			return nil, errors.New("status 500")
		}
		return []byte(map[string]string{
			"/config": "CONFIG_KASAN=y\n", "/repro": "// https://syzbot.example.org/bug?id=a\nint main(void) {}\n",
			"/report": "kernel BUG at get.c:3!\nRIP: 0010:get+0x1/0x2 get.c:3\nCall Trace:\n run+0x1/0x2 run.c:9\n",
		}[link]), nil
	}

	bugs := g.pinAll(g.dir)
	require.Equal(t, []string{"/repro", "/config", "/report", "/gone"}, asked)
	require.Len(t, bugs, 5)
	require.Equal(t, score.Fault, bugs["gone"].Unusable)
	for _, name := range []string{"elsewhere", "syz", "cut.json"} {
		require.Equal(t, score.BadSetup, bugs[name].Unusable, name)
	}
	pinned := load[config.Pinned](g, bugs["a"].Case)
	require.Equal(t, g.parent, pinned.Commit)
	require.NotEmpty(t, pinned.Reported)
	require.Equal(t, store.Hash([]byte("int main(void) {}\n")), pinned.Files[pinned.Kernel.Reproducer].Content, "the bug's page is not named")
	require.Len(t, pinned.Kernel.Patches, 1)
	backport, err := g.Blobs.Get(t.Context(), pinned.Files[pinned.Kernel.Patches[0]].Content)
	require.NoError(t, err)
	require.Contains(t, string(backport), "+int new;")
	require.NotContains(t, string(backport), "Later.")
	require.Equal(t, []string{g.cause}, load[eval.KnownFix](g, bugs["a"].Fix).Commits, "the message comes from the clone")

	require.Equal(t, bugs["a"], g.pinAll(filepath.Join(g.dir, "a.json"))["a"])
	require.Len(t, asked, 4, "nothing is downloaded twice")

	entries, err := List(filepath.Join(g.dir, "gone.json"), g.Keys)
	require.NoError(t, err)
	_, err = g.Pin(t.Context(), []Entry{entries[0], entries[0], entries[0]})
	require.ErrorContains(t, err, "3 cases in a row")
}

func TestEachComparisonChangesOneThing(t *testing.T) {
	for name, change := range map[string]func(*config.Settings){
		"ours": func(*config.Settings) {}, "paper": func(s *config.Settings) { s.Profile = "paper" },
		"no-commit-search": func(s *config.Settings) { s.NoCommitSearch = true }, "no-filter": func(s *config.Settings) { s.NoFilter = true },
		"calls=30": func(s *config.Settings) { s.MaxCalls = 30 }, "synthesis-model=o1": func(s *config.Settings) { s.SynthesisModel = "o1" },
		"k=10": func(s *config.Settings) { s.Trajectories, s.MaxTokens = 10, 2*s.MaxTokens },
	} {
		want := config.Defaults()
		want.All = true
		change(&want)
		arm, err := Compare(name, config.Defaults())
		require.NoError(t, err)
		require.Equal(t, want, arm.Settings, name)
	}
	for _, name := range []string{"stack-files", "faulty-files"} {
		arm, err := Compare(name, config.Defaults())
		require.NoError(t, err)
		require.Equal(t, score.Kind(name), arm.Kind)
		require.Equal(t, 1, arm.Workload().Calls)
	}
	for _, name := range []string{"", "papers", "paper=1", "k", "k=0", "k=1000", "calls=-1", "synthesis-model="} {
		_, err := Compare(name, config.Defaults())
		require.True(t, fault.IsSetup(err), name)
	}
}

func TestTheEstimateHasTheSynthesisModelsPrices(t *testing.T) {
	forecast := func(comparison string, synthesisPrice float64) score.Estimate {
		settings := config.Defaults()
		settings.Trajectories = 1
		settings.MaxCalls = 4
		settings.Retries = 1
		settings.RetryCalls = 1
		settings.ContextTokens = 19_300 // and 700 for the reply
		settings.PriceInput = 100
		settings.PriceOutput = 100
		settings.SynthesisPriceInput = synthesisPrice
		settings.SynthesisPriceOutput = synthesisPrice
		arm, err := Compare(comparison, settings)
		require.NoError(t, err)
		return score.Forecast([]score.Target{score.Program}, []score.Workload{arm.Workload()}, 1, 1)
	}

	dearer := forecast("synthesis-model=dear", 1000)
	require.InDelta(t, 3*1.07+2*10.7, *dearer.Low.Cost, 1e-9, "a patch and its review, among five calls")
	require.InDelta(t, 7*2+3*20, *dearer.High.Cost, 1e-9, "two patches and a review, among ten calls")

	require.InDelta(t, 10*2, *forecast("synthesis-model=unpriced", 0).High.Cost, 1e-9)
	require.InDelta(t, 10*2, *forecast(Ours, 1000).High.Cost, 1e-9, "the arm has no synthesis model of its own")
}

func TestPredictionsAreGroupedByAgent(t *testing.T) {
	g := &ground{T: t, dir: t.TempDir()}
	g.write("1.json", `{"instance_id": "a", "model_name_or_path": "run-1", "model_patch": "x"} {"instance_id": "z", "model_patch": "x"}`)
	g.write("t=2.json", `{"instance_id": "a", "model_name_or_path": "run-2", "model_patch": "y"}`)
	first, second := filepath.Join(g.dir, "1.json"), filepath.Join(g.dir, "t=2.json")

	arms, warnings, err := Predicted([]string{"swe=" + first, "swe=" + second, second}, []string{"a", "b"}, config.Defaults())
	require.NoError(t, err)
	require.Equal(t, []string{"swe", "run-2"}, []string{arms[0].Name, arms[1].Name})
	require.Equal(t, map[string][]string{"a": {"x", "y"}}, arms[0].patches)
	require.Contains(t, warnings[0], "left out 1 prediction")

	_, _, err = Predicted([]string{first}, []string{"b"}, config.Defaults())
	require.ErrorContains(t, err, "names a case of the suite")
}
