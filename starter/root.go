// Package starter is the command line: flags in, terminal output and exit statuses out.
//
// Each command is a function that returns a *cobra.Command, registered in root. One that prints a
// result calls app.addJSON and then printResult. Progress goes through app.say, to standard error.
// Starting, following and ending work is the job of a worker.Client.
package starter

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/state"
)

// The exit statuses.
const (
	statusOK            = 0
	statusNoPatch       = 1
	statusBadSetup      = 2
	statusNotReproduced = 3
	statusFailed        = 4
	statusInterrupted   = 130
)

// modelIsOptional annotates a command that reads the model's profile itself, and only once it needs a model.
const modelIsOptional = "model-is-optional"

// exitStatus ends a command that has printed its result already.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs one command and returns its exit status. The process must then exit, since it may be running the
// embedded server.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C kills at once

	a := newApp()
	command := root(a)
	usageAccepted := false
	command.PersistentPreRunE = func(c *cobra.Command, _ []string) error {
		if err := c.ValidateRequiredFlags(); err != nil {
			return err
		}
		usageAccepted = true
		if c.Annotations[modelIsOptional] != "" {
			return nil
		}
		return config.ApplyModelProfile(c.Flags())
	}
	command.SetArgs(args)
	subcommand, err := command.ExecuteContextC(ctx)
	if err == nil {
		return statusOK
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	switch {
	case ctx.Err() != nil:
		return a.fail(statusInterrupted, "interrupted"+a.resumeHint)
	case !usageAccepted:
		a.json = slices.Contains(args, "--json") // parsing may have stopped before that flag
		message := fmt.Sprintf("%s\nsee `%s --help`", strings.TrimSpace(err.Error()), subcommand.CommandPath())
		return a.fail(statusBadSetup, message)
	}
	return a.failWithError(err)
}

// failWithError reports the error of a command that ran, and returns its exit status.
func (a *app) failWithError(err error) int {
	if a.dir != "" && !errors.Is(err, syscall.ENOSPC) {
		// A full disk causes errors that do not name it. Even ctags seems to be missing.
		if full := state.CheckDisk(string(a.dir)); full != nil {
			return a.fail(statusFailed, fmt.Sprintf("%v. The command failed with: %v", full, err))
		}
	}
	if fault.IsSetup(err) {
		return a.fail(statusBadSetup, err.Error())
	}
	return a.fail(statusFailed, err.Error())
}

// fail prints why a command has no result, and returns status.
func (a *app) fail(status int, message string) int {
	a.say("code-researcher: %s", message)
	_ = printResult(a, failure{Error: message, Status: status}, func() {}) // there is nowhere left to report to
	return status
}

// failure is what --json prints for a command that has no result.
type failure struct {
	Error  string `json:"error"`
	Status int    `json:"status"`
}

func root(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "code-researcher",
		Short: "Research a crash in C or C++ code, and hand back a patch tried against its reproducer",
		Example: `  code-researcher demo
  code-researcher fix case.yaml --out results`,
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	group := func(title string, members ...*cobra.Command) {
		command.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, member := range members {
			member.GroupID = title
			command.AddCommand(member)
		}
	}
	group("Getting started:", demoCommand(a), doctorCommand(a), initCommand(a))
	group("One crash:", fixCommand(a), reviseCommand(a), validateCommand(a), bisectCommand(a), triageCommand(a))
	group("Runs:", runsCommand(a), showCommand(a), resumeCommand(a), cancelCommand(a), publishCommand(a))
	group("Many crashes:", nightlyCommand(a), evalCommand(a), serveCommand(a), workerCommand(a), gcCommand(a))
	group("Search:", searchCommand(a), indexCommand(a), mcpCommand(a))
	return command
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
