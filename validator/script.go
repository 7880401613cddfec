package validator

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/terse"
)

// A script gets leastScriptTime, and on top of it time to build, test and reproduce twice, up to mostScriptTime.
const (
	leastScriptTime = 2 * time.Minute
	mostScriptTime  = 30 * time.Minute
)

const (
	// guestScript is where a script finds its copy's scratch folder, which holds the files named below.
	guestScript = "/script"
	scriptName  = "run.sh"
	stdoutName  = "stdout"

	startScript = "sh " + guestScript + "/" + scriptName
	// limitFiles stops an endless write at 2 GiB. A full disk would be taken for the machine's fault.
	limitFiles = "ulimit -f 4194304; "
)

// saveStdout starts a script, saves a byte more of its standard output than an input may have, and ends as it did.
var saveStdout = fmt.Sprintf(`exit $({ { %s 3>&-; echo $? >&3; } | head -c %d >%s/%s; } 3>&1)`,
	startScript, maxMadeInput+1, guestScript, stdoutName)

// scriptJob is one run of a model's script.
type scriptJob struct {
	text  string
	limit time.Duration
	// launcher, if set, is the shell command that takes the place of startScript.
	launcher string
	// env overrides the usual environment.
	env []string
}

// scriptTime returns the time limit of a script.
func (s *session) scriptTime(baseline runs.Baseline) time.Duration {
	known := s.buildTime() + baseline.TestTime + baseline.Slowest
	return min(leastScriptTime+2*known, mostScriptTime, s.settings.BuildTimeout).Round(time.Second)
}

func (program) experimentNeed() buildtree.Need { return buildtree.Need{Cores: 1} }

func (p program) experiment(
	ctx context.Context, files *buildtree.Copy, script string, limit time.Duration, _ runs.Baseline,
) (string, error) {
	job := scriptJob{text: script, limit: limit}
	result, err := p.runScript(ctx, files, job)
	return job.answer(result, maxAnswer), err
}

// runScript runs a script at the root of a copy, with the reproducer's environment and a build's limit on memory.
func (p program) runScript(ctx context.Context, files *buildtree.Copy, job scriptJob) (sandbox.Result, error) {
	if err := os.WriteFile(filepath.Join(files.Scratch, scriptName), []byte(job.text), 0o644); err != nil {
		return sandbox.Result{}, err
	}
	box := p.box(files)
	box.Mounts = append(box.Mounts, sandbox.Mount{Host: files.Scratch, Guest: guestScript, Writable: true})
	box.Env = slices.Concat(box.Env, p.sanitizerEnv(""), job.env)
	if len(p.pinned.Input) > 0 {
		box.Env = append(box.Env, "INPUT="+path.Join(guestCase, p.pinned.Input[0]))
	}
	return p.shell(ctx, box, limitFiles+cmp.Or(job.launcher, "exec "+startScript), job.limit)
}

// savedStdout returns what saveStdout has saved, or nothing if the script has put something else in its place.
func savedStdout(files *buildtree.Copy) []byte {
	if !isPlainFile(files.Scratch, stdoutName) {
		return nil
	}
	file, err := os.OpenInRoot(files.Scratch, stdoutName)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxMadeInput+1))
	if err != nil {
		return nil
	}
	return content
}

// answer gives about size bytes of what a script printed, and how it ended unless that was with status 0.
func (job scriptJob) answer(result sandbox.Result, size int) string {
	output := terse.Output(result.Output, size)
	if result.OK() {
		return cmp.Or(output, "[no output]")
	}
	return strings.TrimPrefix(output+"\n["+job.ending(result)+"]", "\n")
}

func (job scriptJob) ending(result sandbox.Result) string {
	switch {
	case result.TimedOut:
		return fmt.Sprintf("stopped at the time limit of %s", job.limit)
	case result.OutOfMemory:
		return "stopped for using too much memory or too many processes"
	case result.Signal != 0:
		return fmt.Sprintf("exit status %d, which means %s", result.ExitCode, unix.SignalName(result.Signal))
	}
	return fmt.Sprintf("exit status %d", result.ExitCode)
}
