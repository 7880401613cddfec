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
	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

// fixture is a repository with a bug and then its fix, beside a folder for a suite.
type fixture struct {
	*testing.T
	Pinner
	dir                  string
	repo                 *gittest.Repo
	cause, parent, fixed string
	diff                 string
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, dir: t.TempDir(), repo: gittest.New(t, t.TempDir())}
	f.cause = f.repo.Commit("add get", map[string]string{
		"get.c":       "int get(int i)\n{\n\treturn table[i];\n}\n",
		"tools/elf.c": "int old;\n",
	})
	f.parent = f.repo.Commit("add a file", map[string]string{"README": "Hello.\n"})
	f.fixed = f.repo.Commit(fmt.Sprintf("bound get()\n\nFixes: %.12s", f.cause), map[string]string{
		"get.c": "int get(int i)\n{\n\treturn table[i & 3];\n}\n",
	})
	f.diff = f.repo.Git("diff", "HEAD~") + "\n"
	blobs, err := store.Open(t.TempDir())
	require.NoError(t, err)
	f.Pinner = Pinner{State: state.Dir(t.TempDir()), Blobs: blobs, Progress: func(int, string) {}}
	return f
}

func (f *fixture) write(name, content string) {
	require.NoError(f, os.MkdirAll(filepath.Dir(filepath.Join(f.dir, name)), 0o755))
	require.NoError(f, os.WriteFile(filepath.Join(f.dir, name), []byte(content), 0o644))
}

func (f *fixture) addCase(name, keys string) {
	common := fmt.Sprintf("repo: %s\ncommit: %s\nbuild: make\nreproduce: ./run\n", f.repo.Dir, f.parent)
	f.write(name+"/case.yaml", common+keys)
	f.write(name+"/fix.patch", f.diff)
}

func (f *fixture) pinAll(path string) map[string]eval.Bug {
	entries, err := List(path, f.Keys)
	require.NoError(f, err)
	bugs, err := f.Pin(f.Context(), entries)
	require.NoError(f, err)
	named := map[string]eval.Bug{}
	for _, bug := range bugs {
		named[bug.Name] = bug
	}
	return named
}

func load[T any](f *fixture, ref store.Ref) T {
	value, err := store.Load[T](f.Context(), f.Blobs, ref)
	require.NoError(f, err)
	return value
}

func TestACaseThatWouldShowItsFixIsCountedApart(t *testing.T) {
	f := newFixture(t)
	f.addCase("good", "")
	f.write("good/fix.patch", strings.ReplaceAll("\ufeffBound it.\n\n- a list\n"+f.diff, "\n", "\r\n"))
	f.write("good/harness.c", "int main(void) { return table[i & 3]; }\n")
	f.addCase("copy", "")
	f.write("copy/upstream.txt", "From the list:\n\n"+f.diff)
	f.addCase("notes", "notes: fix.patch\n")
	f.addCase("mounted", "mounts: ..\n")
	f.addCase("history", "mounts: "+f.repo.Dir+"\n")
	f.addCase("unfixed", "")
	require.NoError(t, os.Remove(filepath.Join(f.dir, "unfixed/fix.patch")))
	f.write("caseless/fix.patch", f.diff)
	f.write("other/README", "Not a case.")
	require.NoError(t, os.Symlink("nowhere", filepath.Join(f.dir, "dangling")))
	f.Keys.Kernel = &config.Kernel{Accel: "tcg"}

	bugs := f.pinAll(f.dir)
	require.Len(t, bugs, 8)
	for name, problem := range map[string]string{
		"copy":     "upstream.txt holds the known fix",
		"notes":    "fix.patch holds the known fix",
		"mounted":  "holds fix.patch",
		"history":  "its later history",
		"caseless": "case.yaml",
		"dangling": "mend the link",
	} {
		require.Equal(t, score.BadSetup, bugs[name].Unusable, name)
		require.Contains(t, bugs[name].Problem, problem)
	}
	require.Contains(t, bugs["unfixed"].Warnings[0], "no known fix")
	require.Empty(t, bugs["good"].Problem)
	require.Len(t, load[config.Pinned](f, bugs["good"].Case).Files, 1)
	require.Equal(t, []string{"get.c:get"}, load[eval.KnownFix](f, bugs["good"].Fix).Functions)
	require.Equal(t, map[string]eval.Bug{"good": bugs["good"]}, f.pinAll(filepath.Join(f.dir, "good")),
		"one case is a suite too")

	f.repo.Commit("keep the case here", map[string]string{
		"bug/case.yaml": "repo: ..\nbuild: make\nreproduce: ./run\n",
		"bug/fix.patch": f.diff,
	})
	require.Contains(t, f.pinAll(filepath.Join(f.repo.Dir, "bug"))["bug"].Problem, "commit holds bug/fix.patch")
}

func (f *fixture) addRecord(id, parent, reproducer string) {
	diff, err := json.Marshal(f.diff)
	require.NoError(f, err)
	const record = `{"id": %q, "parent_of_fix_commit": %q, "fix-commits": [{"hash": %q}], "patch": %s,
		"crashes": [{"kernel-source-commit": %q, "kernel-config": "/config", "crash-report-link": "/report", %s}]}`
	f.write(id+".json", fmt.Sprintf(record, id, parent, f.fixed, diff, f.cause, reproducer))
}

func TestRecordsBecomeCasesAtTheParentOfTheirFix(t *testing.T) {
	f := newFixture(t)
	toolsFix := f.repo.Commit("tools: build with a new compiler", map[string]string{
		"tools/elf.c": "int new;\n",
		"README":      "Later.\n",
	})
	defer func(usual []string) { backports = usual }(backports)
	backports = []string{"0123456789ab", toolsFix}
	f.addRecord("a", f.parent, `"c-reproducer": "/repro"`)
	f.addRecord("gone", f.parent, `"c-reproducer": "/gone"`)
	f.addRecord("elsewhere", strings.Repeat("f", 40), `"c-reproducer": "/other"`)
	f.addRecord("syz", f.parent, `"syz-reproducer": "/syz"`)
	f.write("cut.json", `{"id": "cut`)
	f.write("ids.json", `["a"]`)
	var downloads []string
	f.Keys.Repo = f.repo.Dir
	f.Download = func(_ context.Context, link string) ([]byte, error) {
		downloads = append(downloads, link)
		if link == "/gone" {
			return nil, errors.New("status 500")
		}
		return []byte(map[string]string{
			"/config": "CONFIG_KASAN=y\n",
			"/repro":  "// https://syzbot.example.org/bug?id=a\nint main(void) {}\n",
			"/report": "kernel BUG at get.c:3!\nRIP: 0010:get+0x1/0x2 get.c:3\nCall Trace:\n run+0x1/0x2 run.c:9\n",
		}[link]), nil
	}

	bugs := f.pinAll(f.dir)
	require.Equal(t, []string{"/repro", "/config", "/report", "/gone"}, downloads)
	require.Len(t, bugs, 5)
	require.Equal(t, score.Fault, bugs["gone"].Unusable)
	for _, name := range []string{"elsewhere", "syz", "cut.json"} {
		require.Equal(t, score.BadSetup, bugs[name].Unusable, name)
	}
	pinned := load[config.Pinned](f, bugs["a"].Case)
	require.Equal(t, f.parent, pinned.Commit)
	require.NotEmpty(t, pinned.Reported)
	require.Equal(t, store.Hash([]byte("int main(void) {}\n")), pinned.Files[pinned.Kernel.Reproducer].Content,
		"the bug's page is not named")
	require.Len(t, pinned.Kernel.Patches, 1)
	backport, err := f.Blobs.Get(t.Context(), pinned.Files[pinned.Kernel.Patches[0]].Content)
	require.NoError(t, err)
	require.Contains(t, string(backport), "+int new;")
	require.NotContains(t, string(backport), "Later.")
	require.Equal(t, []string{f.cause}, load[eval.KnownFix](f, bugs["a"].Fix).Commits,
		"the message comes from the clone")

	require.Equal(t, bugs["a"], f.pinAll(filepath.Join(f.dir, "a.json"))["a"])
	require.Len(t, downloads, 4, "nothing is downloaded twice")

	entries, err := List(filepath.Join(f.dir, "gone.json"), f.Keys)
	require.NoError(t, err)
	_, err = f.Pin(t.Context(), []Entry{entries[0], entries[0], entries[0]})
	require.ErrorContains(t, err, "3 cases in a row")
}
