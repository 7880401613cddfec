package starter

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/fault"
)

func nightlyDismissCommand(a *app) *cobra.Command {
	var reason string
	command := &cobra.Command{
		Use:     "dismiss CRASH --reason TEXT",
		Short:   "Record that a crash's patch is wrong, and have the next night write another",
		Example: "  code-researcher nightly dismiss 3fa9c1 --reason 'The length must be checked in the caller.'",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.dismiss(command.Context(), args[0], strings.TrimSpace(reason))
		},
	}
	command.Flags().StringVar(&reason, "reason", "", "what is wrong with the patch; the next attempt reads it")
	a.addJSON(command)
	return command
}

func (a *app) dismiss(ctx context.Context, prefix, reason string) error {
	if reason == "" {
		return fault.Setup("there is no reason; say with --reason what is wrong with the patch")
	}
	if err := a.openState(); err != nil {
		return err
	}
	crashes, id, err := backlog.Find(ctx, a.dir, a.blobs, prefix)
	if err != nil {
		return err
	}
	var refusal error
	entry, err := crashes.Update(ctx, id, func(entry *backlog.Entry) { refusal = entry.Dismiss(reason, time.Now()) })
	if err != nil {
		return err
	}
	if refusal != nil {
		return refusal
	}
	return a.printMarked([]markedCrash{{ID: id, Title: entry.Title, State: backlog.Dismissed}})
}
