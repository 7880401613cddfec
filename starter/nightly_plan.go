package starter

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/pflag"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/forge"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
)

// maxBackOff keeps the doublings of --back-off far from overflow.
const maxBackOff = 365 * 24 * time.Hour

// nightFlags are the flags that make a plan.
type nightFlags struct {
	plan              activities.NightPlan
	caseFile, webhook string
	keys              config.Case
	publish           bool
	forge             forge.Options
}

func (f *nightFlags) add(flags *pflag.FlagSet) {
	p := &f.plan
	flags.SortFlags = false
	flags.StringVar(&f.caseFile, "case", "", "the case file that is the template of every crash")
	flags.StringArrayVar(&p.Inputs, "inputs", nil,
		"a folder of crashing inputs, as libFuzzer or AFL++ leaves it; may be repeated")
	flags.StringArrayVar(&p.Syzkaller, "syzkaller", nil, "a syzkaller work folder; may be repeated")
	flags.StringVar(&p.Syzbot.Address, "syzbot", "",
		"a list of open bugs, such as https://syzkaller.appspot.com/upstream")
	flags.StringSliceVar(&p.Syzbot.Subsystems, "subsystem", nil,
		"only syzbot's bugs in this subsystem; may be repeated")
	flags.StringVar(&p.Syzbot.Title, "title", "", "only syzbot's bugs whose title matches this regular expression")
	flags.StringVar(&p.Onto, "onto", "", "work at the tip of this branch of your repository, fetched anew each night")
	flags.IntVar(&p.Limits.Crashes, "night-crashes", 20, "the most crashes that a night works on; 0 for no limit")
	flags.IntVar(&p.Limits.Tokens, "night-tokens", 20_000_000, "the most tokens that a night spends; 0 for no limit")
	flags.Float64Var(&p.Limits.Cost, "night-cost", 0, "the most money that a night spends; needs the prices")
	flags.DurationVar(&p.Limits.Time, "night-time", 8*time.Hour,
		"the time after which a night cancels what is under way")
	flags.IntVar(&p.Limits.Parallel, "parallel", 2, "the most crashes worked on at once")
	flags.DurationVar(&p.Policy.BackOff, "back-off", 7*24*time.Hour,
		"the wait before a crash with no patch is tried again; it doubles each time")
	flags.BoolVar(&p.Policy.NeedReproducer, "need-reproducer", false,
		"leave a crash until it has a reproducer (always so with --onto)")
	flags.StringVar(&p.Out, "out", "",
		"the folder that gets each night's digest and patches (default: one in the state folder)")
	flags.StringVar(&f.webhook, "webhook", "", "a URL that the digest is posted to, as JSON")
	flags.BoolVar(&f.publish, "publish", false, "open a draft pull or merge request for each new patch")
	addForgeFlags(flags, &f.forge)
	p.Settings.AddFlags(flags)
	f.keys.AddFlags(flags)
	flags.Lookup("input").Hidden = true
	flags.Lookup("crash").Hidden = true
}

// makePlan checks the flags, opens the state, and returns a plan that is independent of the working folder.
// With no name, the plan is named after its sources.
func (a *app) makePlan(f nightFlags, name string) (plan activities.NightPlan, err error) {
	plan = f.plan
	plan.Version = backlog.Version
	if plan.Onto != "" {
		plan.Policy.NeedReproducer = true
	}
	plan.Template, err = config.NewTemplate(f.caseFile, f.keys)
	if err != nil {
		return plan, err
	}
	if err := checkPlan(plan); err != nil {
		return plan, err
	}
	if plan.Publish, err = f.publishing(); err != nil {
		return plan, err
	}
	if err := backlog.CheckWebhook(f.webhook); err != nil {
		return plan, err
	}
	if err := makeFoldersAbsolute(plan.Inputs); err != nil {
		return plan, err
	}
	if err := makeFoldersAbsolute(plan.Syzkaller); err != nil {
		return plan, err
	}
	if err := git.Check(); err != nil {
		return plan, err
	}
	if err := a.openState(); err != nil {
		return plan, err
	}
	plan.Name = cmp.Or(name, nameAfterSources(plan))
	plan.Out, err = filepath.Abs(cmp.Or(plan.Out, a.dir.Join(state.Results, "nightly", plan.Name)))
	return plan, err
}

// publishing returns nil for a night that publishes nothing.
func (f *nightFlags) publishing() (*forge.Options, error) {
	if f.publish {
		return &f.forge, f.forge.Check()
	}
	if f.forge != (forge.Options{}) {
		return nil, fault.Setup("a flag says where to publish, but nothing is published without --publish; add that")
	}
	return nil, nil
}

// nameAfterSources gives the same name to the same command, which is how it finds its interrupted night.
func nameAfterSources(plan activities.NightPlan) string {
	sources := fmt.Appendf(nil, "%q %q %q %q %q %q",
		plan.Template.File, plan.Template.Keys.Repo, plan.Onto, plan.Inputs, plan.Syzkaller, plan.Syzbot)
	label := filepath.Base(filepath.Dir(cmp.Or(plan.Template.File, "crashes/")))
	return fmt.Sprintf("%.30s-%.6s", runs.Slug(label), backlog.Fingerprint(sources))
}

func checkPlan(plan activities.NightPlan) error {
	if err := checkSources(plan); err != nil {
		return err
	}
	if plan.Policy.BackOff < 0 || plan.Policy.BackOff > maxBackOff {
		return fault.Setup("--back-off is %s; give a time of up to a year, such as 72h", plan.Policy.BackOff)
	}
	if err := plan.Syzbot.Check(); err != nil {
		return err
	}
	if err := plan.Settings.Check(); err != nil {
		return err
	}
	return plan.Limits.Check(plan.Appetite())
}

// checkSources refuses sources of crashes that do not suit each other or the template.
func checkSources(plan activities.NightPlan) error {
	template, err := plan.Template.Case()
	if err != nil {
		return err
	}
	hasInputs := len(plan.Inputs) > 0
	hasSyzkaller := len(plan.Syzkaller) > 0
	forKernel := hasSyzkaller || plan.Syzbot.Address != ""
	namesKernel := template.Kernel != nil && (template.Kernel.Base != "" || template.Kernel.Config != "")
	switch {
	case !hasInputs && !forKernel:
		return fault.Setup("there is no source of crashes; " +
			"give --inputs, --syzkaller or --syzbot, or the name of a schedule")
	case hasInputs && forKernel:
		return fault.Setup("--inputs is for a program, and --syzbot and --syzkaller for a kernel; " +
			"give each kind a night of its own")
	case hasInputs && (template.Build == "" || template.Reproduce == ""):
		return fault.Setup("--inputs needs a template that builds a program and runs it on $INPUT; " +
			"give --case a case file with `build` and `reproduce`")
	case forKernel && (template.Build != "" || template.Reproduce != ""):
		return fault.Setup("the template has `build` or `reproduce`, and these crashes are a kernel's; " +
			"use `kernel` instead")
	case hasSyzkaller && !namesKernel:
		return fault.Setup("--syzkaller needs the kernel that was fuzzed; " +
			"give --case a case file with `repo` and `kernel.config`")
	case template.Repo == "" && (plan.Onto != "" || hasInputs || hasSyzkaller):
		return fault.Setup("no repository of your own is named; add `repo: PATH` to the case file, or pass --repo")
	case plan.Onto != "" && plan.Template.Keys.Commit != "":
		return fault.Setup("--onto and --commit both say where to work; give one")
	}
	return nil
}

// makeFoldersAbsolute changes the paths in place, and refuses one that is no folder.
func makeFoldersAbsolute(paths []string) error {
	for i, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return fault.Setup("%v; give the folder that the fuzzer writes to", err)
		}
		if !info.IsDir() {
			return fault.Setup("%s is not a folder; "+
				"give the folder that the fuzzer writes to, or use `fix` for one crash", path)
		}
		paths[i], err = filepath.Abs(path)
		if err != nil {
			return err
		}
	}
	return nil
}
