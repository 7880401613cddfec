package starter

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/syzbot"
	"github.com/code-researcher/code-researcher/worker"
)

// fixFlags are the flags of `fix`.
type fixFlags struct {
	keys           config.Case
	settings       config.Settings
	start          worker.StartOptions
	onto, backport string
	// caseFile goes with the address of a syzbot bug.
	caseFile string
}

func fixCommand(a *app) *cobra.Command {
	var f fixFlags
	command := &cobra.Command{
		Use:   "fix [CASE | ADDRESS]",
		Short: "Reproduce a crash, research it, and validate a patch",
		Long: `Reproduce a crash, research it, and validate a patch.

CASE is a case file, or a folder with a case.yaml. Each of its keys is also a flag.
ADDRESS is the page of a syzbot bug.
The model is reached with OPENAI_API_KEY and OPENAI_BASE_URL, or with ANTHROPIC_API_KEY.`,
		Example: `  code-researcher fix case.yaml --out results
  code-researcher fix case.yaml --onto origin/master
  code-researcher fix --repo . --build 'make fuzz' --reproduce './fuzz "$INPUT"' --input crash-1a2b
  code-researcher fix 'https://syzkaller.appspot.com/bug?extid=0123456789abcdef0123'` +
			" --repo ~/linux --onto origin/master",
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := f.settings.Check(); err != nil {
				return err
			}
			job, err := a.readJob(command.Context(), optionalArg(args), f)
			if err != nil {
				return err
			}
			job.Settings = f.settings
			return a.startRun(command.Context(), job, f.start)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	addStartFlags(flags, &f.start)
	a.addJSON(command)
	flags.StringVar(&f.onto, "onto", "",
		"work at the tip of this branch; if the crash has gone there, name its fix and ask no model")
	flags.StringVar(&f.backport, "backport", "",
		"cherry-pick this commit, and ask the model only if that does not end the crash")
	flags.StringVar(&f.caseFile, "case", "", "with ADDRESS: a case file with the keys that syzbot does not give")
	f.settings.AddFlags(flags)
	f.keys.AddFlags(flags)
	return command
}

func addStartFlags(flags *pflag.FlagSet, options *worker.StartOptions) {
	flags.StringVar(&options.Out, "out", "",
		"the folder for fix.patch, report.html and result.json (default: one in the state folder)")
	flags.StringVar(&options.Branch, "branch", "", "also commit an accepted patch to a new branch of the repository")
	flags.BoolVar(&options.Detach, "detach", false, "hand the run to the serve command and return at once")
}

// optionalArg returns the argument of a command that takes one or none.
func optionalArg(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}

// readJob returns the job, without its settings, for a case's path or a syzbot bug's address.
func (a *app) readJob(ctx context.Context, arg string, f fixFlags) (job activities.Job, err error) {
	if f.onto != "" && f.backport != "" {
		return job, fault.Setup("--onto looks for a fix, and --backport names one; give one")
	}
	if isAddress(arg) {
		job, err = a.fetchBug(ctx, arg, f)
	} else {
		job, err = a.readCaseJob(ctx, arg, f)
	}
	if err != nil || f.backport == "" {
		job.LookAhead = f.onto == ""
		return job, err
	}
	if !job.Case.HasReproducer() {
		return job, fault.Setup("--backport needs a reproducer, to show that the fix works here; give the case one")
	}
	fix := config.Case{Repo: job.Case.Repo, Commit: f.backport}
	pinned, err := fix.Pin(ctx, a.dir, a.blobs)
	job.Backport = pinned.Commit
	return job, err
}

func isAddress(arg string) bool { return strings.Contains(arg, "://") }

func (a *app) readCaseJob(ctx context.Context, path string, f fixFlags) (job activities.Job, err error) {
	if f.caseFile != "" {
		return job, fault.Setup("--case goes with a syzbot bug's address; give a case file as the argument")
	}
	if job.Case, err = a.pinCase(ctx, path, f.keys); err != nil || f.onto == "" {
		return job, err
	}
	if !job.Case.HasReproducer() {
		return job, fault.Setup("--onto needs a reproducer, to show whether the crash is still there; " +
			"give the case one, or name the branch with --commit")
	}
	warned := len(job.Case.Warnings)
	job, err = activities.MoveOnto(ctx, a.state(), job, f.onto)
	a.warn(job.Case.Warnings[warned:]...)
	return job, err
}

// pinCase reads the case that a command was given, and fixes its commit and files. With no path, the keys are
// the whole case.
func (a *app) pinCase(ctx context.Context, path string, keys config.Case) (config.Pinned, error) {
	if isAddress(path) {
		return config.Pinned{}, fault.Setup("only `fix` takes an address; give this command a case file")
	}
	loaded, err := config.Load(path, keys)
	if err != nil {
		return config.Pinned{}, err
	}
	if err := git.Check(); err != nil {
		return config.Pinned{}, err
	}
	if err := a.openState(); err != nil {
		return config.Pinned{}, err
	}
	pinned, err := loaded.Pin(ctx, a.dir, a.blobs)
	a.warn(pinned.Warnings...) // they may explain the error
	return pinned, err
}

// fetchBug makes the case of a syzbot bug.
func (a *app) fetchBug(ctx context.Context, address string, f fixFlags) (activities.Job, error) {
	if !syzbot.IsBug(address) {
		return activities.Job{}, fault.Setup("that address is not a syzbot bug's; " +
			"give one such as https://syzkaller.appspot.com/bug?extid=…, or name a repository with --repo")
	}
	if f.onto != "" && f.keys.Commit != "" {
		return activities.Job{}, fault.Setup("--onto and --commit both say where to work; give one")
	}
	template, err := config.NewTemplate(f.caseFile, f.keys)
	if err != nil {
		return activities.Job{}, err
	}
	if err := git.Check(); err != nil {
		return activities.Job{}, err
	}
	if err := a.openState(); err != nil {
		return activities.Job{}, err
	}
	a.say("Fetching the bug and its commit. The first fetch of a kernel takes a while.")
	job, err := activities.SyzbotJob(ctx, a.dir, a.blobs, address, template, f.onto)
	a.warn(job.Case.Warnings...) // they may explain the error
	return job, err
}

// startRun starts a run, and prints its result, or only its id if it is detached.
func (a *app) startRun(ctx context.Context, job activities.Job, options worker.StartOptions) error {
	client := a.newRunClient(job.Settings)
	defer client.Close()
	run, err := client.Start(ctx, job, options)
	if run.ID != "" && !run.Detached {
		a.resumeHint = runResumeHint(run.ID) // a run that Ctrl-C cut short comes with an error
	}
	if err != nil {
		return err
	}
	if run.Detached {
		return a.printHandover(run)
	}
	return a.waitForRun(ctx, client, run)
}

func (a *app) printHandover(run worker.Run) error {
	return printResult(a, listingOf(worker.Status{Run: run, State: worker.StateQueued}), func() {
		a.print(plain, "%s", run.ID)
		if run.Cluster == "" {
			a.say("Handed over. Follow it with `code-researcher resume %s`; its results will be in %s.",
				run.ID, run.Out)
		} else {
			a.say("Handed over. `code-researcher resume %s` follows it, and writes its results to %s.",
				run.ID, run.Out)
		}
	})
}
