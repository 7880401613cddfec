package starter

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/starter/internal/suite"
)

// evalOptions holds the flags of `eval`.
type evalOptions struct {
	settings config.Settings
	keys     config.Case

	out, resume, onlyFrom, grader, syzbot string
	compare, predictions, only            []string
	parallel                              int

	prepare, estimate, report, retry, afresh, noGrade, discard bool
}

// ownKeys are the keys that make a case what it is, and so cannot be laid over a whole suite.
var ownKeys = []string{
	"commit", "crash", "input", "corpus", "notes", "build", "reproduce", "test", "kernel-config", "kernel-reproducer",
}

func evalCommand(a *app) *cobra.Command {
	var o evalOptions
	command := &cobra.Command{
		Use:   "eval [SUITE]",
		Short: "Measure how many crashes with known fixes get resolved",
		Long: "Measure how many crashes with known fixes get resolved.\n\n" +
			"SUITE is a folder of case folders, each with case.yaml and fix.patch, or one such case,\n" +
			"or kBenchSyz's records, which also need --repo. The research never sees a fix.",
		Example: `  code-researcher eval suite --out results -k 5 --compare paper --compare no-commit-search
  code-researcher eval Kernel_Benchmark --repo linux --estimate
  code-researcher eval suite --predictions preds.json
  code-researcher eval --resume k3x7
  code-researcher eval --report monday tuesday --out both`,
		RunE: func(command *cobra.Command, args []string) error {
			if err := o.check(command.Flags(), args); err != nil {
				return err
			}
			return a.eval(command.Context(), o, args)
		},
	}
	command.Flags().SortFlags = false
	a.addJSON(command)
	o.addFlags(command.Flags())
	return command
}

func (o *evalOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.out, "out", "",
		"the folder for result.json, report.html and each run's results (default: one in the state folder)")
	flags.StringSliceVar(&o.compare, "compare", nil,
		"another arm, shown beside ours; may be repeated: "+strings.Join(suite.Comparisons[1:], ", "))
	flags.StringArrayVar(&o.predictions, "predictions", nil,
		"score another agent's patches instead, given as `[NAME=]FILE`; may be repeated")
	flags.BoolVar(&o.prepare, "prepare", false, "only download, build, and find which cases reproduce; needs no model")
	flags.BoolVar(&o.estimate, "estimate", false, "only print the estimate of time and cost")
	flags.StringSliceVar(&o.only, "only", nil, "take only the cases with these names")
	flags.StringVar(&o.onlyFrom, "only-from", "",
		"take only the cases named in this file, one a line or as a JSON list")
	flags.IntVar(&o.parallel, "parallel", 2, "the cases worked on at once")
	flags.BoolVar(&o.noGrade, "no-grade", false, "do not have a model grade patches against the real fixes")
	flags.StringVar(&o.grader, "grade-model", "",
		"the model that grades (default --model, and none for --predictions alone)")
	flags.BoolVar(&o.discard, "discard-builds", false, "delete each case's build trees once it is done")
	flags.StringVar(&o.resume, "resume", "", "go on with the evaluation that has this `ID`, or show it if it has ended")
	flags.BoolVar(&o.retry, "retry", false, "with --resume: try again the cases that ended in a fault or a bad set-up")
	flags.BoolVar(&o.afresh, "afresh", false, "start anew, even if the same evaluation was left unfinished")
	flags.BoolVar(&o.report, "report", false,
		"run nothing: score as one the evaluations whose ids or --out folders are the arguments")
	flags.StringVar(&o.syzbot, "syzbot-url", "https://syzkaller.appspot.com",
		"where the files that records link to are downloaded from")
	o.settings.AddFlags(flags)
	cobra.CheckErr(flags.MarkHidden("all")) // it is always on

	keys := pflag.NewFlagSet("", pflag.ContinueOnError)
	keys.SortFlags = false
	o.keys.AddFlags(keys)
	keys.VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains(ownKeys, flag.Name) {
			flags.AddFlag(flag)
		}
	})
}

// check refuses flags that would be without effect.
func (o *evalOptions) check(flags *pflag.FlagSet, args []string) error {
	switch {
	case o.resume != "":
		if len(args) > 0 || flagBeyond(flags, "resume", "retry", "json", "out") != "" {
			return fault.Setup("an evaluation keeps the suite and the settings that it began with; " +
				"give --resume only --retry, --out or --json")
		}
		return nil
	case o.report:
		if len(args) == 0 || flagBeyond(flags, "report", "json", "out") != "" {
			return fault.Setup("--report takes the ids or --out folders of evaluations, " +
				"and only --out or --json beside them")
		}
		return nil
	case len(args) != 1:
		return fault.Setup("give one SUITE: a folder of case folders, or kBenchSyz's records")
	case o.retry:
		return fault.Setup("--retry is for an evaluation that has ended; add --resume ID, and leave out the suite")
	case o.prepare && len(o.compare)+len(o.predictions) > 0:
		return fault.Setup("--prepare scores nothing; leave out --compare and --predictions")
	case o.grader != "" && (o.noGrade || o.prepare):
		return fault.Setup("--grade-model does nothing with --no-grade or --prepare; leave one out")
	case o.parallel < 1:
		return fault.Setup("--parallel is too small; give at least 1")
	}
	return o.settings.Check()
}

func (a *app) eval(ctx context.Context, o evalOptions, args []string) error {
	if err := git.Check(); err != nil {
		return err
	}
	if err := a.openState(); err != nil {
		return err
	}
	switch {
	case o.report:
		return a.combineEvaluations(ctx, args, o.out)
	case o.resume != "":
		return a.resumeEvaluation(ctx, o)
	}
	return a.beginEvaluation(ctx, o, args[0])
}
