package starter

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/bisect"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/worker"
)

// shownCandidates is how many of a range's commits are printed for people.
const shownCandidates = 20

func bisectCommand(a *app) *cobra.Command {
	var request worker.BisectRequest
	var keys config.Case
	command := &cobra.Command{
		Use:   "bisect [CASE] [--good REV | --fixed-in REF]",
		Short: "Find the commit that began a crash, or the one that ended it, with no model",
		Long: `Find the commit that began a crash, or with --fixed-in the one that ended it.

It needs no good commit and no model, and leaves your checkout alone.
If it is cut off, the same command goes on.`,
		Example: `  code-researcher bisect case.yaml
  code-researcher bisect case.yaml --fixed-in origin/master`,
		Args:        cobra.MaximumNArgs(1),
		Annotations: map[string]string{modelIsOptional: "yes"},
		RunE: func(command *cobra.Command, args []string) (err error) {
			if request.Case, err = a.pinCase(command.Context(), optionalArg(args), keys); err != nil {
				return err
			}
			client := a.newClient(worker.Options{})
			defer client.Close()
			a.resumeHint = "; the same command goes on"
			result, err := client.Bisect(command.Context(), request)
			if err != nil {
				return a.hintIfDiskFull(err)
			}
			if err := printResult(a, result, func() { a.printBisection(result) }); err != nil {
				return err
			}
			return bisectionStatus(result.Outcome)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&request.Good, "good", "", "a commit that does not crash, if you know one")
	flags.StringVar(&request.FixedIn, "fixed-in", "", "find the commit of this branch that ended the crash")
	flags.DurationVar(&request.MaxTime, "max-time", 0,
		"stop after this much working time, and list the commits that are left (default: no limit)")
	a.addJSON(command)
	request.Settings.AddFlags(flags)
	cobra.CheckErr(flags.MarkHidden("fuzz-time")) // nothing is fuzzed
	keys.AddFlags(flags)
	return command
}

func (a *app) printBisection(result bisect.Result) {
	a.print(bold, "%s", result.Summary)
	if result.Commit != "" {
		a.print(plain, "  %s", result.Commit)
	}
	if result.Outcome == bisect.Range || result.Outcome == bisect.OutOfTime {
		shown := result.Candidates[:min(len(result.Candidates), shownCandidates)]
		for _, commit := range shown {
			a.print(plain, "  %s", commit)
		}
		if more := result.CandidateCount - len(shown); more > 0 {
			a.print(plain, "  and %d more", more)
		}
	}
	if result.Outcome == bisect.Found && result.Certainty == bisect.Proved {
		a.print(green, "Proved: it and each of its parents were built and run.")
	}
	for _, doubt := range result.Doubts {
		a.print(yellow, "Not proved: %s.", doubt)
	}
	for _, note := range result.Notes {
		a.print(plain, "%s", note)
	}
	if len(result.Trials) > 0 {
		a.print(faint, "%s and %s, in %s.", text.Count(len(result.Trials), "trial"),
			text.Count(result.Builds, "build"), result.Took.Round(time.Second))
	}
}

func bisectionStatus(outcome bisect.Outcome) error {
	switch outcome {
	case bisect.Found, bisect.FirstCommit:
		return nil
	case bisect.NotReproduced:
		return exitStatus(statusNotReproduced)
	case bisect.Untestable:
		return exitStatus(statusBadSetup)
	}
	return exitStatus(statusNoPatch)
}
