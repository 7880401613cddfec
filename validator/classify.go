package validator

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"syscall"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/text"
)

// These match complaints that a program could not be started, which a pipeline or an `|| true` may hide from the
// exit status. shellComplaint captures the speaker's name.
var (
	shellComplaint = regexp.MustCompile(`(?m)^(\S+): (?:line )?\d+: (?:(?:cannot open|can't cd to) .*|` +
		`.*: (?:not found|command not found|No such file or directory|Permission denied|Exec format error))$`)
	loaderComplaint = regexp.MustCompile(`(?m)^(\S+: error while loading shared libraries: .*|` +
		`\S+: failed to run command .*|valgrind: \S+: (command not found|No such file or directory))$`)
)

// signalMessage matches the shell's message that a child died of a signal. The exit status does not
// show that, unless the child was the script's last command.
var signalMessage = regexp.MustCompile(`(?m)^(?:\S+: line \d+: +\d+ )?` +
	`(Segmentation fault|Aborted|Bus error|Illegal instruction|Floating point exception)` +
	`(?: +\(core dumped\).*| {2,}.*)?$`)

var signalsByMessage = map[string]syscall.Signal{
	"Segmentation fault":       syscall.SIGSEGV,
	"Aborted":                  syscall.SIGABRT,
	"Bus error":                syscall.SIGBUS,
	"Illegal instruction":      syscall.SIGILL,
	"Floating point exception": syscall.SIGFPE,
}

// exit is how a program's reproducer ended when it did not crash. The zero value is a success.
type exit struct {
	Status int `json:"status,omitempty"`
	// StartFailure is what shows that the shell or the loader could not start a program.
	// Status is left out then, since it may be another command's.
	StartFailure string `json:"start_failure,omitempty"`
}

// exitOf reads how a reproducer ended. identify says who is meant by the name that begins a complaint.
func exitOf(result sandbox.Result, identify func(name string) speaker) exit {
	const (
		cannotExecute = 126
		notFound      = 127
	)
	if line := loaderComplaint.Find(result.Output); line != nil {
		return exit{StartFailure: text.Line(string(line), 200)}
	}
	statusSaysMissing := result.ExitCode == cannotExecute || result.ExitCode == notFound
	for _, match := range shellComplaint.FindAllSubmatch(result.Output, maxComplaints) {
		switch identify(string(match[1])) {
		case shellSpeaker:
			return exit{StartFailure: text.Line(string(match[0]), 200)}
		case programSpeaker:
			statusSaysMissing = false // an interpreter ends with the same status as a shell
		case unknownSpeaker:
		}
	}
	if statusSaysMissing {
		return exit{StartFailure: fmt.Sprintf("exit status %d, which means a missing program", result.ExitCode)}
	}
	return exit{Status: result.ExitCode}
}

// maxComplaints bounds the work on a program that prints nothing else.
const maxComplaints = 100

// started reports whether the shell found the programs that it was to run.
func (e exit) started() bool { return e.StartFailure == "" }

func (e exit) String() string {
	if !e.started() {
		return e.StartFailure
	}
	return fmt.Sprintf("exit status %d", e.Status)
}

// classify says how a run of a program's reproducer ended. An error means that the run proves nothing.
func classify(result sandbox.Result, identify func(name string) speaker) (runResult, error) {
	report, err := findCrash(result)
	if err != nil {
		return runResult{}, err
	}
	run := runResult{ending: crashed, report: report, output: result.Output, took: result.Took, cost: result.Took}
	run.timedOut = result.TimedOut && report.IsHang()
	if report != nil {
		return run, nil
	}
	run.exit = exitOf(result, identify)
	run.detail = run.exit.String()
	run.ending = finished
	if !run.exit.started() {
		run.ending = notStarted
	}
	return run, nil
}

// findCrash returns the report that the program printed, or else makes one from the way that it ended.
// It returns nil if the program did not crash.
func findCrash(result sandbox.Result) (*crash.Report, error) {
	report, err := crash.Parse(bytes.NewReader(result.Output))
	if err != nil && !errors.Is(err, crash.ErrNoCrash) {
		return nil, err
	}
	// A healthy program may print a stack, as an interpreter does for its script's error.
	if err == nil && !report.MayBeHealthy() {
		return report, nil
	}
	if complaint, failed := crash.SanitizerFailure(result.Output); failed {
		return nil, fmt.Errorf("the sanitizer could not run on this machine: %s", complaint)
	}
	switch {
	case result.TimedOut:
		return hangReport(result), nil
	case result.OutOfMemory:
		return crash.FromOutOfMemory(result.Output), nil
	case result.Signal == syscall.SIGKILL:
		return nil, errors.New("the reproducer was killed from outside, perhaps for lack of memory")
	case result.Signal != 0:
		return crash.FromSignal(result.Signal, result.Output), nil
	}
	if match := signalMessage.FindSubmatch(result.Output); match != nil {
		return crash.FromSignal(signalsByMessage[string(match[1])], result.Output), nil
	}
	return nil, nil
}

// hangReport describes a hang, with the stack that a sanitizer printed when the program was stopped.
func hangReport(result sandbox.Result) *crash.Report {
	report := crash.FromTimeout(result.Output)
	abort, err := crash.Parse(bytes.NewReader(result.AbortOutput))
	if err != nil || len(abort.Frames()) == 0 {
		return report
	}
	report.Stacks = abort.Stacks[:1]
	report.GuiltyFile = abort.GuiltyFile
	report.Text += "The program was sent SIGABRT at its time limit. " +
		"The signal is not the bug, but it shows where the program was:\n" + text.Clip(abort.Text, 2*maxExcerpt)
	return report
}
