package starter

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/input"
	"github.com/code-researcher/code-researcher/tools"
)

func triageCommand(a *app) *cobra.Command {
	var source tools.Options
	command := &cobra.Command{
		Use:   "triage REPORT [--repo DIR]",
		Short: "Read a crash report and show its source and history, with no model and no build",
		Long: fmt.Sprintf(`Read the first crash report in a log of up to %d MiB, or on standard input if REPORT is -.
With --repo, show the frames' source, the commits that last changed it, and past fixes of those functions.`,
			input.Log.Limit>>20),
		Example: `  code-researcher triage asan.log --repo .
  dmesg | code-researcher triage - --repo ~/linux --commit v6.1`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if source.Commit != "" && source.Repo == "" {
				return fault.Setup("--commit needs a repository; add --repo DIR")
			}
			result, err := a.triage(command.Context(), source, args[0])
			if err != nil {
				return err
			}
			return a.printTriage(result)
		},
	}
	command.Flags().StringVar(&source.Repo, "repo", "", "a folder of the git repository that the report is about")
	command.Flags().StringVar(&source.Commit, "commit", "", "the commit that crashed (default HEAD)")
	a.addJSON(command)
	return command
}

func (a *app) triage(ctx context.Context, source tools.Options, path string) (tools.TriageResult, error) {
	log, err := input.Log.Open(ctx, path)
	if err != nil {
		return tools.TriageResult{}, err
	}
	defer log.Close()
	if source.Repo != "" {
		progress, err := a.useIndexes(&source)
		if err != nil {
			return tools.TriageResult{}, err
		}
		defer progress.end()
	}
	return tools.Triage(ctx, source, input.Name(path), log)
}

func (a *app) printTriage(report tools.TriageResult) error {
	if report.Incomplete {
		a.warn("the log ends before the report's stack")
	}
	return printResult(a, report, func() {
		a.print(bold, "%s", report.Title)
		a.print(plain, "Severity: %s", report.Severity)
		if report.GuiltyFile != "" {
			a.print(plain, "Likely file: %s", report.GuiltyFile)
		}
		for _, stack := range report.Stacks {
			a.print(bold, "\nStack (%s):", stack.Label)
			if len(stack.Frames) == 0 {
				a.print(plain, "  The report does not show which thread crashed.")
			}
			for _, frame := range stack.Frames {
				a.printFrame(frame)
			}
		}
		if report.Dossier != nil {
			a.print(plain, "\n%s", report.Text())
		}
	})
}

func (a *app) printFrame(frame crash.Frame) {
	line := cmp.Or(frame.Function, "?")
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
	style := plain
	if frame.Runtime {
		style = faint
	}
	a.print(style, "  %s", line)
}
