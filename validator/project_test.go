package validator

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

func init() {
	maxVariations = variationsInTests()
	progressInterval = 100 * time.Millisecond
}

// variationsInTests is enough for each kind of edit twice. The real cases get the real number.
func variationsInTests() int {
	if os.Getenv("MEASURE_CHECKS") != "" || os.Getenv("CASES_PROGRAM") != "" {
		return maxVariations
	}
	return 24
}

var sandboxTrouble = sync.OnceValue(func() error { return sandbox.Check(context.Background()) })

func unconfined(t *testing.T) bool {
	t.Helper()
	if err := sandboxTrouble(); err != nil {
		t.Log("going on without the sandbox:", err)
	}
	return sandboxTrouble() != nil
}

type files map[string]string

// project is a tiny repository with a case beside it.
type project struct {
	*Validator
	t        *testing.T
	git      *gittest.Repo
	folder   string
	checking config.Checking
	baseline runs.Baseline
}

// newProject commits sources, and writes the files beside the case. Nothing is built yet.
func newProject(t *testing.T, sources files, caseFile string, beside files) *project {
	t.Helper()
	t.Parallel()
	p := &project{t: t, folder: t.TempDir(), checking: config.Defaults().Checking}
	p.checking.Runs = 1
	p.checking.ConfidenceTime = 0
	p.checking.NoSandbox = unconfined(t)
	require.NoError(t, os.Mkdir(filepath.Join(p.folder, "src"), 0o755))
	p.git = gittest.New(t, filepath.Join(p.folder, "src"))
	p.git.Commit("Start", sources)
	p.write(beside)
	p.write(files{"case.yaml": "repo: src\n" + caseFile})
	return p
}

func (p *project) write(beside files) {
	for name, content := range beside {
		require.NoError(p.t, os.MkdirAll(filepath.Dir(filepath.Join(p.folder, name)), 0o755))
		require.NoError(p.t, os.WriteFile(filepath.Join(p.folder, name), []byte(content), 0o644))
	}
}

// open pins the case as it is now. The state folder stays the same.
func (p *project) open(flags config.Case) *project {
	p.t.Helper()
	dir := state.Dir(p.t.TempDir())
	if p.Validator != nil {
		dir = p.state
	}
	p.Validator = openFolder(p.t, dir, p.folder, flags, p.checking)
	return p
}

// openFolder returns the validator of the case in a folder.
func openFolder(tb testing.TB, dir state.Dir, folder string, flags config.Case, settings config.Checking) *Validator {
	tb.Helper()
	blobs, err := store.Open(dir.Join(state.Store))
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, blobs.Close()) })
	pinned, err := config.State{Dir: dir, Blobs: blobs}.LoadCase(tb.Context(), folder, flags)
	require.NoError(tb, err)
	v, err := New(tb.Context(), dir, blobs, pinned, settings)
	require.NoError(tb, err)
	return v
}

// measured runs the reproducer on the unpatched build, and keeps the baseline.
func (p *project) measured() *project {
	p.t.Helper()
	if p.Validator == nil {
		p.open(config.Case{})
	}
	var err error
	p.baseline, err = p.Reproduce(p.t.Context())
	require.NoError(p.t, err)
	return p
}

// crashing is measured for a case that must crash.
func (p *project) crashing() *project {
	p.t.Helper()
	p.measured()
	require.True(p.t, p.baseline.Reproduced(), "%s\n%s", p.baseline.Summary, p.baseline.Output)
	return p
}

// edit returns a patch that makes one replacement in a file.
func (p *project) edit(file, old, replacement string) []byte {
	p.t.Helper()
	before, err := os.ReadFile(filepath.Join(p.git.Dir, file))
	require.NoError(p.t, err)
	require.Contains(p.t, string(before), old)
	after := strings.Replace(string(before), old, replacement, 1)
	return bareDiff([]patch.Change{{Path: file, Before: before, After: []byte(after)}})
}

// expect judges a patch. Each of shown must be somewhere in the summary or the output.
func (p *project) expect(diff []byte, verdict runs.Verdict, shown ...string) runs.Judgement {
	p.t.Helper()
	judgement, err := p.Judge(p.t.Context(), p.baseline, diff)
	require.NoError(p.t, err)
	require.Equal(p.t, verdict, judgement.Verdict, "%+v", judgement)
	for _, words := range shown {
		require.Contains(p.t, judgement.Summary+"\n"+judgement.Output, words)
	}
	return judgement
}

func requireCheck(t *testing.T, j runs.Judgement, name string, status runs.Status, evidence string) {
	t.Helper()
	at := slices.IndexFunc(j.Checks, func(c runs.Check) bool { return c.Name == name })
	require.GreaterOrEqual(t, at, 0)
	require.Equal(t, status, j.Checks[at].Status, "%+v", j)
	require.Contains(t, j.Checks[at].Evidence, evidence)
}

func concernKinds(j runs.Judgement) []string {
	kinds := []string{}
	for _, concern := range j.Concerns {
		kinds = append(kinds, concern.Kind)
	}
	return kinds
}

func (f files) plus(more files) files {
	all := maps.Clone(f)
	maps.Copy(all, more)
	return all
}

// share divides by its argument, and dies of SIGFPE with none. It builds and runs far faster than a sanitized program.
var share = files{"share.c": `int printf(const char *, ...);
int share(int people)
{
	return 60 / people;
}
int main(int argc, char **argv)
{
	printf("%d\n", share(argc - 1));
	return 0;
}
`}

const (
	shareBuild = "build: cc -o share share.c\n"
	shareCase  = shareBuild + "reproduce: ./share\n"
	division   = "return 60 / people;"
)

func (p *project) shareFix() []byte {
	return p.edit("share.c", division, "if (!people)\n\t\treturn 0;\n\t"+division)
}

func (p *project) shareNoFix() []byte { return p.edit("share.c", division, "return 61 / people;") }
