package eval

import (
	"context"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/eval/score"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/text"
)

var toolchain = []string{
	"cc", "c++", "gcc", "clang", "ld", "make", "cmake", "git", "ctags", "bwrap", "qemu-system-x86_64",
}

// DescribeMachine lists the versions of what an evaluation runs with.
// compilers are those that cases name, each with the box that its builds run in:
// a case may name any program, and that must see no more than a build does.
func DescribeMachine(
	ctx context.Context, version string, prompts map[string]string, compilers map[string]sandbox.Box,
) score.Environment {
	versions := map[string]string{"go": runtime.Version()}
	for _, program := range toolchain {
		if output, err := exec.CommandContext(ctx, program, "--version").Output(); err == nil {
			versions[program] = firstLine(output)
		}
	}
	for program, box := range compilers {
		command := sandbox.Command{Dir: "/", Args: []string{program, "--version"}, Timeout: time.Minute}
		if result, err := box.Run(ctx, command); err == nil && result.OK() {
			versions[program] = firstLine(result.Output)
		}
	}
	return score.Environment{
		Version:   version,
		Prompts:   prompts,
		Toolchain: versions,
		Platform:  runtime.GOOS + "/" + runtime.GOARCH,
		CPUs:      runtime.NumCPU(),
	}
}

func firstLine(output []byte) string {
	first, _, _ := strings.Cut(string(output), "\n")
	return text.Line(first, 200)
}
