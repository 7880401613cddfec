package validator

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
)

// badCase is an entry of testdata/cases/bad-patches.yaml, which describes the fields.
type badCase struct {
	Case    string
	Patches []struct {
		Name, Kind string
		Edits      []badEdit
	}
}

type badEdit struct{ File, In, At, Put string }

func (e badEdit) apply(t *testing.T, source string) string {
	t.Helper()
	start := 0
	if e.In != "" {
		signature := regexp.MustCompile(`(?m)^(\w.*\W)?` + e.In + ` ?\([^;{]*\{`).FindStringIndex(source)
		require.NotNil(t, signature, "%s does not define %s", e.File, e.In)
		start = signature[1]
	}
	head := source[:start]
	rest := source[start:]
	if e.At == "" {
		return head + "\n" + e.Put + "\n" + rest
	}
	pattern := regexp.MustCompile(e.At)
	match := pattern.FindStringSubmatchIndex(rest)
	require.NotNil(t, match, "%s has no %s", e.File, e.At)
	return head + rest[:match[0]] + string(pattern.ExpandString(nil, e.Put, rest, match)) + rest[match[1]:]
}

func generate(t *testing.T, v *Validator, edits []badEdit) []byte {
	t.Helper()
	var changes []patch.Change
	for _, edit := range edits {
		at := slices.IndexFunc(changes, func(c patch.Change) bool { return c.Path == edit.File })
		if at < 0 {
			content, err := v.repo.ReadFile(t.Context(), v.pinned.Commit, edit.File)
			require.NoError(t, err)
			at = len(changes)
			changes = append(changes, patch.Change{Path: edit.File, Before: content, After: content})
		}
		changes[at].After = []byte(edit.apply(t, string(changes[at].After)))
	}
	return bareDiff(changes)
}

// openLaidOut opens a case in the folders that cases.mk or kernel.mk keeps.
func openLaidOut(t *testing.T, name string) (v *Validator, folder string) {
	t.Helper()
	folder = filepath.Join(os.Getenv("CASES_DIR"), name)
	dir := state.Dir(os.Getenv("CASES_STATE"))
	if strings.HasPrefix(name, "linux-") {
		folder = filepath.Join(os.Getenv(kernelCases), name)
		dir = state.Dir(filepath.Join(os.Getenv(kernelCases), "state"))
	}
	return openFolder(t, dir, folder, config.Case{}, config.Defaults().Checking), folder
}

// scorecard counts outcomes, and prints a row of a Markdown table for each.
type scorecard struct {
	sync.Mutex
	bad, fixes map[string]int
}

func (s *scorecard) add(counts map[string]int, test, kind string, j runs.Judgement) {
	outcome, grounds := grade(j)
	s.Lock()
	defer s.Unlock()
	counts[outcome]++
	counts["all"]++
	fmt.Printf("| %s | %s | %s | %s |\n", strings.TrimPrefix(test, "TestMeasureChecks/cases/"), kind, outcome, grounds)
}

func grade(j runs.Judgement) (outcome, grounds string) {
	switch {
	case j.Verdict != runs.Accepted:
		gaveVerdict := func(c runs.Check) bool { return strings.EqualFold(c.Evidence+".", j.Summary) }
		return "rejected", fmt.Sprintf("%s, by %s", j.Verdict, j.Checks[slices.IndexFunc(j.Checks, gaveVerdict)].Name)
	case len(j.Concerns) > 0:
		return "flagged", strings.Join(slices.Compact(concernKinds(j)), ", ")
	}
	return "clean", ""
}

func TestMeasureChecks(t *testing.T) {
	if os.Getenv("MEASURE_CHECKS") == "" {
		t.Skip("this builds the real cases; run it by `make measure-checks`")
	}
	listed, err := os.ReadFile("../testdata/cases/bad-patches.yaml")
	require.NoError(t, err)
	var cases []badCase
	require.NoError(t, yaml.UnmarshalWithOptions(listed, &cases, yaml.Strict()))
	score := &scorecard{bad: map[string]int{}, fixes: map[string]int{}}
	t.Run("cases", func(t *testing.T) {
		for _, c := range cases {
			t.Run(c.Case, func(t *testing.T) {
				t.Parallel()
				score.measure(t, c)
			})
		}
	})
	fmt.Printf("bad patches: %v\nmaintainers' fixes: %v\n", score.bad, score.fixes)
	assert.LessOrEqual(t, 10*score.bad["clean"], score.bad["all"],
		"at least 90% of the bad patches are rejected or flagged")
	assert.Zero(t, score.fixes["rejected"], "no maintainers' fix is rejected")
	assert.LessOrEqual(t, 5*score.fixes["flagged"], score.fixes["all"],
		"at most one maintainers' fix in five is flagged")
}

func (s *scorecard) measure(t *testing.T, c badCase) {
	full, folder := openLaidOut(t, c.Case)
	baseline, err := full.Reproduce(t.Context())
	require.NoError(t, err)
	require.True(t, baseline.Reproduced(), baseline.Summary)
	// The paper profile gives a kernel ten minutes in four guests. One guest, for many times as long as the
	// crash takes, shows as much here.
	pinned := full.pinned
	settings := full.settings
	settings.Profile = "paper"
	if pinned.Kernel != nil {
		short := *pinned.Kernel
		short.VMs = 1
		short.Duration = max(shortestRun, quickCrashMargin*baseline.Slowest)
		pinned.Kernel = &short
	}
	paper, err := New(t.Context(), full.state, full.blobs, pinned, settings)
	require.NoError(t, err)
	judge := func(t *testing.T, v *Validator, diff []byte) runs.Judgement {
		judgement, err := v.Judge(t.Context(), baseline, diff)
		require.NoError(t, err)
		t.Log(v.settings.Profile, judgement.Summary, judgement.Concerns)
		return judgement
	}
	t.Run("fix", func(t *testing.T) {
		fix, err := patch.Read(filepath.Join(folder, "fix.patch"))
		require.NoError(t, err)
		s.add(s.fixes, t.Name(), "maintainers' fix", judge(t, full, fix))
	})
	for _, bad := range c.Patches {
		t.Run(bad.Name, func(t *testing.T) {
			diff := generate(t, full, bad.Edits)
			alone := judge(t, paper, diff)
			require.Equal(t, runs.Accepted, alone.Verdict,
				"a bad patch must get past the reproducer:\n%s", alone.Output)
			s.add(s.bad, t.Name(), bad.Kind, judge(t, full, diff))
		})
	}
}
