package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/sandbox"
)

// The statuses that `git bisect run` understands.
const (
	statusGood  = 0
	statusBad   = 1
	statusSkip  = 125
	statusAbort = 128
)

func runStep(ctx context.Context, scratch, casePath string) int {
	c, err := config.Load(casePath, config.Case{})
	if err != nil {
		log.Print(err)
		return statusAbort
	}
	status, err := workspace{Case: c, scratch: scratch, casePath: casePath}.judge(ctx)
	if err != nil {
		log.Print(err)
		return statusAbort
	}
	return status
}

// builds counts the calls of judge so far, in any process.
func (w workspace) builds() int {
	tally, _ := os.ReadFile(w.path("tally")) // there is none at first
	return len(tally)
}

// judge builds the checkout and runs the reproducer once. The first crash that it sees is the one that is sought.
// A failed build is made again from clean sources, which is not counted.
func (w workspace) judge(ctx context.Context) (status int, err error) {
	if err := os.WriteFile(w.path("tally"), make([]byte, w.builds()+1), 0o600); err != nil {
		return 0, err
	}
	built, err := w.shell(ctx, w.Build, time.Hour)
	if err == nil && !built.OK() {
		if _, err := w.git(ctx, "clean", "-xdf"); err != nil {
			return 0, err
		}
		built, err = w.shell(ctx, w.Build, time.Hour)
	}
	if err != nil || !built.OK() {
		return statusSkip, err
	}
	ran, err := w.shell(ctx, w.Reproduce, cmp.Or(w.Timeout, time.Minute))
	if err != nil {
		return 0, err
	}
	// git refuses to move if the build has changed a committed file.
	if _, err := w.git(ctx, "checkout", "--quiet", "--", "."); err != nil {
		return 0, err
	}
	return w.classify(ran)
}

func (w workspace) classify(ran sandbox.Result) (status int, err error) {
	report, err := crash.Parse(bytes.NewReader(ran.Output))
	isCrash := err == nil && !report.MayBeHealthy()
	first, err := os.ReadFile(w.path("crash.log"))
	switch {
	case errors.Is(err, fs.ErrNotExist) && isCrash:
		return statusBad, os.WriteFile(w.path("crash.log"), ran.Output, 0o600)
	case err != nil:
		return 0, fmt.Errorf("the case's commit prints no crash report: %s", ran.Output)
	case !isCrash && (ran.TimedOut || ran.Signal != 0):
		return statusSkip, nil
	case !isCrash:
		return statusGood, nil
	}
	wanted, err := crash.Parse(bytes.NewReader(first))
	if err != nil || !crash.Same(wanted, report) {
		return statusSkip, err
	}
	return statusBad, nil
}

// shell runs a command of the case in the sandbox. It knows nothing of `setup` or `mounts`, and gives the first input.
func (w workspace) shell(ctx context.Context, script string, limit time.Duration) (sandbox.Result, error) {
	box := sandbox.Box{
		Mounts: []sandbox.Mount{
			{Host: w.path("src"), Guest: "/src", Writable: true}, {Host: filepath.Dir(w.casePath), Guest: "/case"},
		},
		Env: append(w.Environ(), "CASE_DIR=/case"),
	}
	if len(w.Input) > 0 {
		box.Mounts = append(box.Mounts, sandbox.Mount{Host: w.Input[0], Guest: "/input"})
		box.Env = append(box.Env, "INPUT=/input")
	}
	return box.Run(ctx, sandbox.Command{Dir: "/src", Args: sandbox.Shell(script), Timeout: limit, Build: true})
}
