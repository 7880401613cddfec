package starter

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/code-researcher/code-researcher/internal/forge"
)

func publishCommand(a *app) *cobra.Command {
	var options forge.Options
	command := &cobra.Command{
		Use:   "publish RUN",
		Short: "Push a run's accepted patch, and open a draft pull or merge request",
		Long: "Push a run's accepted patch, and open a draft pull or merge request on GitHub or GitLab.\n\n" +
			"The token comes from GH_TOKEN, GITHUB_TOKEN or GITLAB_TOKEN. Publishing the run again, or a revision\n" +
			"of it, updates the same request. Your checkout is not changed.",
		Example: "  code-researcher publish k3x7 --dry-run\n" +
			"  code-researcher publish k3x7 --remote upstream --push-to origin",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.publishRun(command.Context(), args[0], options)
		},
	}
	addForgeFlags(command.Flags(), &options)
	command.Flags().UintVar(&options.Closes, "closes", 0, "the `number` of an issue that the request is to close")
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "check and show what would be sent, and send nothing")
	a.addJSON(command)
	return command
}

// addForgeFlags adds the flags that say where patches go.
func addForgeFlags(flags *pflag.FlagSet, options *forge.Options) {
	flags.StringVar(&options.Remote, "remote", "",
		"the project that gets the request, as a remote's name or an address (default: origin)")
	flags.StringVar(&options.PushTo, "push-to", "", "a fork that gets the branch, as a remote's name or an address")
	flags.StringVar(&options.Base, "base", "", "the branch to merge into (default: the project's default branch)")
	flags.StringVar((*string)(&options.Forge), "forge", "", "github or gitlab (default: told from the API's address)")
	flags.StringVar(&options.APIURL, "api-url", "",
		"the API of a forge that you host (default: $GITHUB_API_URL or $CI_API_V4_URL, or else the public service)")
	flags.BoolVar(&options.AllowPublic, "allow-public", false,
		"publish even a memory-safety bug to a repository that is not private")
}

func (a *app) publishRun(ctx context.Context, name string, options forge.Options) error {
	found, err := a.findRun(ctx, name)
	if err != nil {
		return err
	}
	job := found.job
	repo, err := a.state().Repository(ctx, job.Case)
	if err != nil {
		return err
	}
	run := forge.Run{
		Ledger: found.ledger, Repo: repo, Origin: job.Case.Repo,
		Series: firstRun(job, found.run.ID), Version: job.Version(),
	}
	if job.Revision != nil {
		run.Remark = job.Revision.Comment
	}
	a.resumeHint = "; it is safe to publish again"
	publication, err := forge.Publish(ctx, run, options)
	if err != nil {
		return err
	}
	a.warn(publication.Warnings...)
	return printResult(a, publication, func() { a.printPublication(publication) })
}

func (a *app) printPublication(p forge.Publication) {
	if !p.DryRun {
		a.print(green, "%s: %s", p.Action, p.URL)
		a.print(plain, "The commit %.12s is on the branch %s of %s.", p.Commit, p.Branch, p.PushedTo)
		return
	}
	a.print(bold, "A dry run: nothing was sent.")
	a.print(plain, "The commit %.12s would be on the branch %s of %s.", p.Commit, p.Branch, p.PushedTo)
	switch p.Action {
	case forge.Opened:
		a.print(plain, "A draft request would be opened for the branch %s of %s.", p.Base, p.Project)
	case forge.Updated, forge.Unchanged:
		a.print(plain, "%s would be %s.", p.URL, p.Action)
	}
	for _, part := range [][2]string{{"commit message", p.Message}, {"title", p.Title}, {"body", p.Body}} {
		a.print(bold, "\n===== %s =====", part[0])
		a.print(plain, "%s", part[1])
	}
}
