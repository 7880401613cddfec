package starter

import (
	"context"

	"github.com/spf13/cobra"
)

func cancelCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "cancel RUN",
		Short:   "End a run for good, keeping what it has found",
		Example: "  code-researcher cancel k3x7",
		Args:    cobra.ExactArgs(1),
		RunE:    func(command *cobra.Command, args []string) error { return a.cancelRun(command.Context(), args[0]) },
	}
	a.addJSON(command)
	return command
}

func (a *app) cancelRun(ctx context.Context, name string) error {
	found, err := a.findRun(ctx, name)
	if err != nil {
		return err
	}
	client := a.newRunClient(found.job.Settings)
	defer client.Close()
	a.resumeHint = runResumeHint(found.run.ID)
	status, err := client.Cancel(ctx, found.run.ID)
	if err != nil {
		return a.hintIfDiskFull(err)
	}
	entry := listingOf(status)
	return printResult(a, entry, func() { a.print(plain, "%s: %s", entry.Run, entry.State) })
}
