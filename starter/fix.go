package starter

import (
	"cmp"
	"context"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/mail"
	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/syzbot"
	"github.com/code-researcher/code-researcher/worker"
)

// delivery says where a run's results go.
type delivery struct {
	out, branch string
	detach      bool
}

func (d *delivery) addFlags(command *cobra.Command) {
	command.Flags().StringVar(&d.out, "out", "", "the folder for fix.patch, report.html and result.json (default: one in the state folder)")
	command.Flags().StringVar(&d.branch, "branch", "", "also commit an accepted patch to a new branch of the repository")
	command.Flags().BoolVar(&d.detach, "detach", false, "hand the run to the serve command and return at once")
}

func fixCommand(a *app) *cobra.Command {
	var keys config.Case
	var settings config.Settings
	var to delivery
	var onto, template string
	command := &cobra.Command{
		Use:   "fix [CASE | ADDRESS]",
		Short: "Reproduce a crash, research it, and validate a patch",
		Long: "Reproduce a crash, research it, and validate a patch.\n\nCASE is a case file, or a folder with a case.yaml. " +
			"Each of its keys is also a flag.\nADDRESS is the page of a syzbot bug.\nThe model is reached with OPENAI_API_KEY and OPENAI_BASE_URL.",
		Example: `  code-researcher fix case.yaml --out results
  code-researcher fix --repo . --build 'make fuzz' --reproduce './fuzz "$INPUT"' --input crash-1a2b
  code-researcher fix 'https://syzkaller.appspot.com/bug?extid=0123456789abcdef0123' --repo ~/linux --onto origin/master`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			if err := settings.Check(); err != nil {
				return err
			}
			var job activities.Job
			switch {
			case len(args) == 1 && strings.Contains(args[0], "://"):
				job, err = a.fetchBug(command.Context(), args[0], template, keys, onto)
			case onto+template != "":
				err = fault.Setup("--onto and --case go with a syzbot bug's address; give a case file as the argument, and its commit with --commit")
			default:
				job.Case, err = a.pinCase(command.Context(), args, keys)
			}
			if job.Settings = settings; err != nil {
				return err
			}
			return a.launch(command.Context(), job, to)
		},
	}
	command.Flags().SortFlags = false
	to.addFlags(command)
	a.addJSON(command)
	command.Flags().StringVar(&onto, "onto", "", "with ADDRESS: work at the tip of this branch of your repository, not at syzbot's commit")
	command.Flags().StringVar(&template, "case", "", "with ADDRESS: a case file with the keys that syzbot does not give")
	settings.AddFlags(command.Flags())
	keys.AddFlags(command.Flags())
	return command
}

// pinCase reads the case that a command was given, and fixes its commit and files.
func (a *app) pinCase(ctx context.Context, args []string, keys config.Case) (config.Pinned, error) {
	loaded, err := config.Load(strings.Join(args, ""), keys)
	if err != nil {
		return config.Pinned{}, err
	}
	if err := cmp.Or(needGit(), a.openState()); err != nil {
		return config.Pinned{}, err
	}
	pinned, err := loaded.Pin(ctx, a.state, a.blobs)
	a.warn(pinned.Warnings...)
	return pinned, err
}

// fetchBug makes the case of a syzbot bug.
func (a *app) fetchBug(ctx context.Context, address, caseFile string, keys config.Case, onto string) (job activities.Job, err error) {
	if !syzbot.IsBug(address) {
		return job, fault.Setup("that address is not a syzbot bug's; give one such as https://syzkaller.appspot.com/bug?extid=…, or name a repository with --repo")
	} else if onto != "" && keys.Commit != "" {
		return job, fault.Setup("--onto and --commit both say where to work; give one")
	}
	template, err := config.NewTemplate(caseFile, keys)
	if err := cmp.Or(err, needGit(), a.openState()); err != nil {
		return job, err
	}
	a.say("Fetching the bug and its commit. The first fetch of a kernel takes a while.")
	job, err = activities.SyzbotJob(ctx, a.state, a.blobs, address, template, onto)
	a.warn(job.Case.Warnings...)
	return job, err
}

func needGit() error {
	if _, err := exec.LookPath("git"); err != nil {
		return fault.Setup("git is not on PATH; install it (apt install git)")
	}
	return nil
}

func needSandbox(ctx context.Context, settings config.Checking) error {
	if settings.NoSandbox {
		return nil
	}
	return sandbox.Check(ctx)
}

// launch records a new run, and then drives it or hands it over.
func (a *app) launch(ctx context.Context, job activities.Job, to delivery) (err error) {
	run := runs.Run{
		Version: runs.Version, ID: runs.NewID(job.Case.Project), Project: job.Case.Project, Commit: job.Case.Commit,
		Started: time.Now(), Branch: to.branch, Detached: to.detach, Cluster: worker.Cluster(),
	}
	with, err := a.equip(ctx, run, job)
	if err != nil {
		return err
	}
	if run.Out, err = filepath.Abs(cmp.Or(to.out, a.state.Join(state.Results, run.ID))); err != nil {
		return err
	}
	if err := cmp.Or(a.checkBranch(ctx, run, job.Case), report.PrepareRun(run.Out)); err != nil {
		return err
	}
	if run.Job, err = store.Save(ctx, a.blobs, job); err != nil {
		return err
	}
	s := &session{app: a, ledger: runs.Ledger{Blobs: a.blobs, ID: run.ID}, run: run, job: job}
	if ctx, err = s.connect(ctx); err != nil {
		return err
	}
	if err := s.ledger.Begin(ctx, run); err != nil {
		return err
	}
	if run.Detached {
		return s.detach(ctx)
	}
	a.say("Run %s, at commit %.12s. Building and reproducing first.", run.ID, run.Commit)
	return s.drive(ctx, with)
}

func (a *app) checkBranch(ctx context.Context, run runs.Run, pinned config.Pinned) error {
	switch {
	case run.Branch == "":
		return nil
	case run.Detached:
		return fault.Setup("--branch needs a command that waits for the patch; leave out --detach, or apply fix.patch later with `git am`")
	case !filepath.IsAbs(pinned.Repo):
		return fault.Setup("--branch needs a local repository, and %s is a URL; clone it, or apply fix.patch with `git am`", pinned.Repo)
	}
	repo, err := pinned.Repository(ctx, a.state)
	if err != nil {
		return err
	}
	return mail.CheckBranch(ctx, repo, run.Branch)
}
