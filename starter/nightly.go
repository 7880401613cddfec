package starter

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
)

// maxBackOff keeps its doublings far from overflow.
const maxBackOff = 365 * 24 * time.Hour

func nightlyCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "nightly",
		Short: "Work on new crashes every night, and write a digest",
		Example: `  code-researcher nightly run --case case.yaml --inputs crashes --dry-run
  code-researcher nightly add parser --case case.yaml --inputs crashes --at 02:00`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(nightlyAddCommand(a), nightlyListCommand(a), nightlyRunCommand(a))
	command.AddCommand(scheduleCommands(a)...)
	command.AddCommand(
		backlogCommand(a, "skip", "Leave crashes out of every night", backlog.Skipped),
		backlogCommand(a, "retry", "Have the next night work on crashes again, skipped or not", backlog.Requested),
	)
	return command
}

// nightFlags are the flags that make a plan.
type nightFlags struct {
	plan              activities.NightPlan
	caseFile, webhook string
	keys              config.Case
}

func (f *nightFlags) add(flags *pflag.FlagSet) {
	p := &f.plan
	flags.SortFlags = false
	flags.StringVar(&f.caseFile, "case", "", "the case file that is the template of every crash")
	flags.StringArrayVar(&p.Inputs, "inputs", nil, "a folder of crashing inputs, as libFuzzer or AFL++ leaves it; may be repeated")
	flags.StringArrayVar(&p.Syzkaller, "syzkaller", nil, "a syzkaller work folder; may be repeated")
	flags.StringVar(&p.Syzbot.Address, "syzbot", "", "a list of open bugs, such as https://syzkaller.appspot.com/upstream")
	flags.StringSliceVar(&p.Syzbot.Subsystems, "subsystem", nil, "only syzbot's bugs in this subsystem; may be repeated")
	flags.StringVar(&p.Syzbot.Title, "title", "", "only syzbot's bugs whose title matches this regular expression")
	flags.StringVar(&p.Onto, "onto", "", "work at the tip of this branch of your repository, fetched anew each night")
	flags.IntVar(&p.Limits.Crashes, "night-crashes", 20, "the most crashes that a night works on; 0 for no limit")
	flags.IntVar(&p.Limits.Tokens, "night-tokens", 20_000_000, "the most tokens that a night spends; 0 for no limit")
	flags.Float64Var(&p.Limits.Cost, "night-cost", 0, "the most money that a night spends; needs the prices")
	flags.DurationVar(&p.Limits.Time, "night-time", 8*time.Hour, "the time after which a night cancels what is under way")
	flags.IntVar(&p.Limits.Parallel, "parallel", 2, "the most crashes worked on at once")
	flags.DurationVar(&p.Policy.BackOff, "back-off", 7*24*time.Hour, "the wait before a crash with no patch is tried again; it doubles each time")
	flags.BoolVar(&p.Policy.NeedReproducer, "need-reproducer", false, "leave a crash until it has a reproducer (always so with --onto)")
	flags.StringVar(&p.Out, "out", "", "the folder that gets each night's digest and patches (default: one in the state folder)")
	flags.StringVar(&f.webhook, "webhook", "", "a URL that the digest is posted to, as JSON")
	p.Settings.AddFlags(flags)
	f.keys.AddFlags(flags)
	flags.Lookup("input").Hidden, flags.Lookup("crash").Hidden = true, true
}

// makePlan checks the flags, and makes them independent of the working folder. With no name, the plan is named after its sources.
func (a *app) makePlan(f nightFlags, name string) (plan activities.NightPlan, err error) {
	plan = f.plan
	plan.Version, plan.Policy.NeedReproducer = backlog.Version, plan.Policy.NeedReproducer || plan.Onto != ""
	if plan.Template, err = config.NewTemplate(f.caseFile, f.keys); err != nil {
		return plan, err
	}
	err = cmp.Or(checkSources(plan), plan.Syzbot.Check(), plan.Settings.Check(), plan.Limits.Check(plan.Appetite()), backlog.CheckWebhook(f.webhook),
		absoluteFolders(plan.Inputs), absoluteFolders(plan.Syzkaller), needGit())
	if err != nil {
		return plan, err
	}
	if err := a.openState(); err != nil {
		return plan, err
	}
	sources := fmt.Appendf(nil, "%q %q %q %q %q %q", plan.Template.File, plan.Template.Keys.Repo, plan.Onto, plan.Inputs, plan.Syzkaller, plan.Syzbot)
	label := filepath.Base(filepath.Dir(cmp.Or(plan.Template.File, "crashes/")))
	plan.Name = cmp.Or(name, fmt.Sprintf("%.30s-%.6s", runs.Slug(label), backlog.Fingerprint(sources)))
	plan.Out, err = filepath.Abs(cmp.Or(plan.Out, a.state.Join(state.Results, "nightly", plan.Name)))
	return plan, err
}

func checkSources(plan activities.NightPlan) error {
	c, err := plan.Template.Case()
	kernels := len(plan.Syzkaller) > 0 || plan.Syzbot.Address != ""
	switch {
	case err != nil:
		return err
	case len(plan.Inputs) == 0 && !kernels:
		return fault.Setup("there is no source of crashes; give --inputs, --syzkaller or --syzbot, or the name of a schedule")
	case len(plan.Inputs) > 0 && kernels:
		return fault.Setup("--inputs is for a program, and --syzbot and --syzkaller for a kernel; give each kind a night of its own")
	case len(plan.Inputs) > 0 && (c.Reproduce == "" || c.Build == ""):
		return fault.Setup("--inputs needs a template that builds a program and runs it on $INPUT; give --case a case file with `build` and `reproduce`")
	case kernels && c.Build+c.Reproduce != "":
		return fault.Setup("the template has `build` or `reproduce`, and these crashes are a kernel's; use `kernel` instead")
	case len(plan.Syzkaller) > 0 && (c.Kernel == nil || c.Kernel.Base+c.Kernel.Config == ""):
		return fault.Setup("--syzkaller needs the kernel that was fuzzed; give --case a case file with `repo` and `kernel.config`")
	case c.Repo == "" && (plan.Onto != "" || len(plan.Inputs)+len(plan.Syzkaller) > 0):
		return fault.Setup("no repository of your own is named; add `repo: PATH` to the case file, or pass --repo")
	case plan.Onto != "" && plan.Template.Keys.Commit != "":
		return fault.Setup("--onto and --commit both say where to work; give one")
	case plan.Policy.BackOff < 0 || plan.Policy.BackOff > maxBackOff:
		return fault.Setup("--back-off is %s; give a time of up to a year, such as 72h", plan.Policy.BackOff)
	}
	return nil
}

func absoluteFolders(paths []string) (err error) {
	for i, path := range paths {
		if info, err := os.Stat(path); err != nil {
			return fault.Setup("%v; give the folder that the fuzzer writes to", err)
		} else if !info.IsDir() {
			return fault.Setup("%s is not a folder; give the folder that the fuzzer writes to, or use `fix` for one crash", path)
		}
		if paths[i], err = filepath.Abs(path); err != nil {
			return err
		}
	}
	return nil
}

// prepareOut finds out now, and not in the morning, whether the digest can be written.
func prepareOut(plan activities.NightPlan) error {
	if err := os.MkdirAll(plan.Out, 0o755); err != nil {
		return fault.Setup("%v; give another --out", err)
	}
	latest := filepath.Join(plan.Out, "latest")
	if info, err := os.Lstat(latest); err == nil && info.Mode()&os.ModeSymlink == 0 {
		return fault.Setup("%s is not from an earlier night, and would be replaced; move it, or give another --out", latest)
	}
	probe, err := os.MkdirTemp(plan.Out, ".probe-")
	if err != nil {
		return fault.Setup("cannot write to %s: %v; give another --out", plan.Out, err)
	}
	return os.Remove(probe)
}

// markedCrash is what skip and retry print for each crash.
type markedCrash struct {
	ID    string        `json:"crash"`
	Title string        `json:"title"`
	State backlog.State `json:"state"`
}

func backlogCommand(a *app, verb, short string, to backlog.State) *cobra.Command {
	command := &cobra.Command{
		Use: verb + " CRASH...", Short: short, Example: "  code-researcher nightly " + verb + " 3fa9c1", Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := a.openState(); err != nil {
				return err
			}
			var marked []markedCrash
			for _, typed := range args {
				crashes, id, err := backlog.Find(command.Context(), a.state, a.blobs, typed)
				if err != nil {
					return err
				}
				entry, err := crashes.Update(command.Context(), id, func(e *backlog.Entry) { e.Skipped, e.Requested = to == backlog.Skipped, to == backlog.Requested })
				if err != nil {
					return err
				}
				marked = append(marked, markedCrash{id, entry.Title, to})
			}
			return printResult(a, map[string][]markedCrash{"crashes": marked}, func() {
				for _, crash := range marked {
					a.print(plain, "%s  %s  %s", crash.ID, crash.State, crash.Title)
				}
			})
		},
	}
	a.addJSON(command)
	return command
}
