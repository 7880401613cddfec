package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/tools"
)

// maxLog is some ten seconds of reading. Memory is not the limit: a log is read as a stream.
const maxLog = 256 << 20

// triage is the result of `triage`. It has a dossier only if a repository was named.
type triage struct {
	Title      string        `json:"title"`
	Kind       string        `json:"kind"`
	GuiltyFile string        `json:"guilty_file,omitempty"`
	Frames     []crash.Frame `json:"frames"`
	Stacks     []crash.Stack `json:"stacks"`
	*tools.Dossier
}

func triageCommand(a *app) *cobra.Command {
	var where tools.Options
	command := &cobra.Command{
		Use:   "triage REPORT [--repo DIR]",
		Short: "Read a crash report and show its source and history, with no model and no build",
		Long: fmt.Sprintf("Read the first crash report in a log of up to %d MiB, or on standard input if REPORT is -.\n"+
			"With --repo, show the frames' source, the commits that last changed it, and past fixes of those functions.", maxLog>>20),
		Example: "  code-researcher triage asan.log --repo .\n  dmesg | code-researcher triage - --repo ~/linux --commit v6.1",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if where.Commit != "" && where.Repo == "" {
				return fault.Setup("--commit needs a repository; add --repo DIR")
			}
			report, err := readLog(args[0])
			if err != nil {
				return err
			}
			var dossier *tools.Dossier
			if where.Repo != "" {
				if dossier, err = a.investigate(command.Context(), where, report); err != nil {
					return err
				}
			}
			return a.printTriage(report, dossier)
		},
	}
	command.Flags().StringVar(&where.Repo, "repo", "", "a folder of the git repository that the report is about")
	command.Flags().StringVar(&where.Commit, "commit", "", "the commit that crashed (default HEAD)")
	a.addJSON(command)
	return command
}

func readLog(path string) (*crash.Report, error) {
	file, name := os.Stdin, "standard input"
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, fault.Setup("%v; check the path of the report", err)
		}
		defer file.Close()
		name = path
	}
	tooLarge := fault.Setup("%s is over %d MiB; cut the log down to the crash", name, maxLog>>20)
	if info, err := file.Stat(); err == nil && info.Size() > maxLog {
		return nil, tooLarge
	}
	log := &io.LimitedReader{R: file, N: maxLog + 1}
	report, err := crash.Parse(log)
	switch {
	case log.N == 0:
		return nil, tooLarge
	case errors.Is(err, crash.ErrNoCrash):
		return nil, fault.Setup("%s holds no crash report; give the plain text of a sanitizer's or the kernel's report, "+
			"a failed assertion or a fatal signal, from its first line", name)
	case err != nil:
		return nil, fault.Setup("%v; check the path of the report", err)
	}
	return report, nil
}

// investigate also rewrites the report's paths to the repository's.
func (a *app) investigate(ctx context.Context, where tools.Options, report *crash.Report) (_ *tools.Dossier, err error) {
	if err := a.openState(); err != nil {
		return nil, err
	}
	announced := map[string]bool{}
	where.IndexDir, where.Progress = a.state.Indexes(), func(what string, done, total int) {
		if done < total && !announced[what] {
			announced[what] = true
			a.say("Indexing the repository's %s; later runs reuse it.", what)
		}
	}
	searcher, err := tools.Open(ctx, where)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, searcher.Close()) }()
	report.Localize(searcher.Files())
	dossier, err := searcher.Triage(ctx, report)
	return &dossier, err
}

func (a *app) printTriage(report *crash.Report, dossier *tools.Dossier) error {
	if report.Incomplete {
		a.warn("the log ends before the report's stack")
	}
	result := triage{
		Title: report.Title, Kind: report.Kind, GuiltyFile: report.GuiltyFile, Dossier: dossier,
		Frames: append([]crash.Frame{}, report.Frames()...), Stacks: append([]crash.Stack{}, report.Stacks...),
	}
	return printResult(a, result, func() {
		a.print(bold, "%s", report.Title)
		if report.GuiltyFile != "" {
			a.print(plain, "Likely file: %s", report.GuiltyFile)
		}
		for _, stack := range report.Stacks {
			a.print(bold, "\nStack (%s):", stack.Label)
			for _, frame := range stack.Frames {
				a.printFrame(frame)
			}
		}
		if dossier != nil {
			a.print(plain, "\n%s", dossier.Text())
		}
	})
}

func (a *app) printFrame(frame crash.Frame) {
	line, style := cmp.Or(frame.Function, "?"), plain
	if frame.File != "" {
		line += " " + frame.File
	}
	if frame.Line > 0 {
		line += fmt.Sprintf(":%d", frame.Line)
	}
	if frame.Inline {
		line += " [inline]"
	}
	if frame.Repeats > 0 {
		line += fmt.Sprintf(" [%d times]", frame.Repeats+1)
	}
	if frame.Runtime {
		style = faint
	}
	a.print(style, "  %s", line)
}
