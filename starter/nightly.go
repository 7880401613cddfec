package starter

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/worker"
)

func nightlyCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "nightly",
		Short: "Work on new crashes every night, and write a digest",
		Example: `  code-researcher nightly run --case case.yaml --inputs crashes --dry-run
  code-researcher nightly add parser --case case.yaml --inputs crashes --at 02:00`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(
		nightlyAddCommand(a),
		nightlyListCommand(a),
		nightlyRunCommand(a),
		scheduleCommand(a, "pause", "Start no more nights until unpaused", (*worker.Client).PauseSchedule),
		scheduleCommand(a, "unpause", "Go on with a paused schedule or night", (*worker.Client).UnpauseSchedule),
		scheduleCommand(a, "remove", "Remove a schedule and cancel its night, keeping the backlog and the digests",
			(*worker.Client).RemoveSchedule),
		backlogCommand(a, "skip", "Leave crashes out of every night", backlog.Skipped),
		backlogCommand(a, "retry", "Have the next night work on crashes again, skipped or not", backlog.Requested),
		nightlyDismissCommand(a),
	)
	return command
}

// markedCrash is what skip and retry print for each crash.
type markedCrash struct {
	ID    string        `json:"crash"`
	Title string        `json:"title"`
	State backlog.State `json:"state"`
}

func backlogCommand(a *app, verb, short string, mark backlog.State) *cobra.Command {
	command := &cobra.Command{
		Use:     verb + " CRASH...",
		Short:   short,
		Example: "  code-researcher nightly " + verb + " 3fa9c1",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.markCrashes(command.Context(), args, mark)
		},
	}
	a.addJSON(command)
	return command
}

// markCrashes marks as skipped or as requested the crashes whose ids begin with the prefixes.
func (a *app) markCrashes(ctx context.Context, prefixes []string, mark backlog.State) error {
	if err := a.openState(); err != nil {
		return err
	}
	var marked []markedCrash
	for _, prefix := range prefixes {
		crashes, id, err := backlog.Find(ctx, a.dir, a.blobs, prefix)
		if err != nil {
			return err
		}
		entry, err := crashes.Update(ctx, id, func(entry *backlog.Entry) {
			entry.Skipped = mark == backlog.Skipped
			entry.Requested = mark == backlog.Requested
		})
		if err != nil {
			return err
		}
		marked = append(marked, markedCrash{ID: id, Title: entry.Title, State: mark})
	}
	return a.printMarked(marked)
}

func (a *app) printMarked(marked []markedCrash) error {
	return printResult(a, map[string][]markedCrash{"crashes": marked}, func() {
		for _, crash := range marked {
			a.print(plain, "%s  %s  %s", crash.ID, crash.State, crash.Title)
		}
	})
}
