package validator

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"syscall"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/text"
)

// maxExcerpt is enough for a compiler's first few errors, and small enough for workflow history.
const maxExcerpt = 4000

const (
	// diskTrouble must end a line: a compiler also quotes source, which may have the same words in a string.
	diskTrouble    = `(No space left on device|Disk quota exceeded|Input/output error)[.')]?$`
	processTrouble = `virtual memory exhausted|out of memory allocating|` +
		`(Killed|Terminated) signal terminated program|unable to execute command: (Killed|Terminated)|` +
		`terminated with signal (9|15) |\] (Killed|Terminated|Error 137)$|^Killed$|Cannot fork$`
)

var (
	machineTrouble = regexp.MustCompile(`(?m)^.*(` + diskTrouble + `|` + processTrouble + `).*`)
	diskComplaint  = regexp.MustCompile(`(?m)` + diskTrouble)
)

// testFault is machineFault for a project's tests. They provoke errors on purpose, so an error about
// the disk counts only if the disk of folder is full.
func testFault(result sandbox.Result, folder string) error {
	if !state.DiskNearlyFull(folder) {
		result.Output = diskComplaint.ReplaceAll(result.Output, nil)
	}
	return machineFault(result)
}

// machineFault returns an error if a command failed for a reason that says nothing about the code.
func machineFault(result sandbox.Result) error {
	if result.OK() || result.TimedOut || result.OutOfMemory {
		return nil
	}
	if line := machineTrouble.Find(result.Output); line != nil {
		return fmt.Errorf("the machine failed: %s", text.Line(text.Decode(line), 300))
	}
	if result.Signal == syscall.SIGKILL {
		return errors.New("the machine failed: a command was killed from outside, perhaps for lack of memory")
	}
	return nil
}

// setupFault blames the case for a step of its preparation that has failed, unless the machine is at fault.
// It returns nil for a step that has succeeded.
func setupFault(result sandbox.Result, step, cure string) error {
	if result.OK() {
		return nil
	}
	if err := machineFault(result); err != nil {
		return err
	}
	return fault.Setup("%s %s; %s:\n%s", step, describeFailure(result), cure, excerpt(result.Output))
}

// describeFailure finishes a sentence about a command that did not succeed.
func describeFailure(result sandbox.Result) string {
	switch {
	case result.TimedOut:
		return "ran past its time limit"
	case result.OutOfMemory:
		return "was stopped for using more memory than --max-build-memory allows, or too many processes"
	}
	return fmt.Sprintf("failed with exit status %d", result.ExitCode)
}

var firstError = regexp.MustCompile(`(?m)^(.*: In function .*\n)?` +
	`.*(\berror: |: undefined reference to |: multiple definition of )`)

// excerpt returns the output from a compiler's first error on, or else its end.
func excerpt(output []byte) string {
	if match := firstError.FindIndex(output); match != nil {
		return text.Clip(printable(output[match[0]:]), maxExcerpt)
	}
	if len(output) > maxExcerpt {
		output = output[len(output)-maxExcerpt:]
		// The line that was cut is dropped, unless it is very long.
		output = output[bytes.IndexByte(output[:maxExcerpt/2], '\n')+1:]
	}
	return printable(output)
}

func printable(output []byte) string { return strings.TrimSpace(text.Printable(text.Decode(output))) }
