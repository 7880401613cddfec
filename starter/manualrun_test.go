package starter

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/sandbox"
)

// slowExamples is set by the targets of install.mk.
var slowExamples = os.Getenv("TEST_SLOW_EXAMPLES") != ""

// newcomer follows the manual in an empty home folder. Its model gives the demo's recorded replies.
type newcomer struct {
	*testMachine
	// user is nil for the one who runs the tests.
	user *syscall.Credential
	// shellEnv is the environment before a model is configured. The machine's env has only the model's settings.
	shellEnv []string
}

func newNewcomer(t *testing.T, program string) newcomer {
	if err := sandbox.Check(t.Context()); err != nil {
		t.Skip("the manual's examples need the sandbox:", err)
	}
	n := newcomer{testMachine: &testMachine{T: t, dir: filepath.Join(t.TempDir(), "a home")}}
	n.mkdir("bin")
	require.NoError(t, os.Symlink(program, n.path("bin/code-researcher")))
	n.shellEnv = []string{asCommand + "=1", "HOME=" + n.dir, "PATH=" + n.path("bin") + ":" + os.Getenv("PATH")}
	n.script(func(_ context.Context, r request) string {
		nth := 1
		if r.phase == runs.Analysis {
			nth = len(r.Messages) / 2
		}
		// A missing file gives an empty reply, which fails the run.
		reply, _ := os.ReadFile(fmt.Sprintf("../internal/demo/replies/%s-%d.md", r.phase, nth))
		return string(reply)
	})
	return n
}

// trySh runs a script with some more variables, and returns all that it printed.
func (n newcomer) trySh(script string, env ...string) (string, error) {
	ctx, cancel := context.WithTimeout(n.Context(), 5*waitLimit)
	defer cancel()
	shell := exec.CommandContext(ctx, "sh", "-ec", script)
	shell.Dir = n.dir
	shell.Env = slices.Concat(n.shellEnv, env)
	shell.SysProcAttr = &syscall.SysProcAttr{Credential: n.user}
	output, err := shell.CombinedOutput()
	return string(output), err
}

// sh is trySh for a script that must succeed.
func (n newcomer) sh(script string, env ...string) string {
	output, err := n.trySh(script, env...)
	require.NoError(n, err, "%s\n%s", script, output)
	return output
}

// follow runs a page's examples. The demo gets no model, since it must work without one.
func (n newcomer) follow(p manualPage, slow bool) {
	for _, l := range p.listings {
		switch {
		case l.file() != "":
			n.sh(`mkdir -p "$(dirname "$FILE")"; printf %s "$CODE" >"$FILE"`, "FILE="+l.file(), "CODE="+l.code)
		case !l.is("run") || (l.is("slow") && !slow):
			// The block is only to be read.
		case strings.Contains(l.code, "code-researcher demo"):
			n.sh(l.code)
		default:
			n.sh(l.code, n.env...)
		}
		if slow && strings.Contains(l.file(), "/.github/workflows/") {
			n.runWorkflow(l)
		}
	}
}

// runWorkflow lints a GitHub workflow, and runs the step that must fail and the one that must then leave a patch.
func (n newcomer) runWorkflow(l listing) {
	n.sh(`actionlint "$FILE"`, "FILE="+l.file())
	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ ID, Run string } }
	}
	require.NoError(n, yaml.Unmarshal([]byte(l.code), &workflow))
	checkout, _, _ := strings.Cut(l.file(), "/.github/")
	scripts := map[string]string{}
	for _, step := range workflow.Jobs["fuzz"].Steps {
		require.NotContains(n, step.Run, "${{", "an expression in a shell line lets its text run")
		scripts[step.ID] = "cd " + checkout + "\n" + step.Run
	}
	runnerEnv := append([]string{"RUNNER_TEMP=" + n.path("runner")}, n.env...)
	fuzzLog, err := n.trySh(scripts["fuzz"], runnerEnv...)
	require.Error(n, err)
	repairLog := n.sh(scripts["repair"], runnerEnv...)
	require.Empty(n, fuzzLog+repairLog, "the runner obeys some lines of a job's log")
	require.FileExists(n, n.path("runner/found/fix.patch"))
}

func TestTheManualsExamplesRun(t *testing.T) {
	t.Parallel()
	pages := slices.DeleteFunc(readManual(t), func(p manualPage) bool {
		return !slices.ContainsFunc(p.listings, func(l listing) bool { return l.is("run") })
	})
	require.NotEmpty(t, pages)
	for _, p := range pages {
		t.Run(filepath.Base(p.path), func(t *testing.T) {
			t.Parallel()
			newNewcomer(t, testProgram(t)).follow(p, slowExamples)
		})
	}
}
