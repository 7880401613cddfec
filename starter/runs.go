package starter

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/worker"
)

// These are the states of a run that has no outcome yet.
const (
	running     = string(worker.StateRunning)
	queued      = string(worker.StateQueued)
	interrupted = string(worker.StateInterrupted)
	paused      = string(worker.StatePaused)
)

// runEntry is a run as `runs` lists it.
type runEntry struct {
	Run     string    `json:"run"`
	Project string    `json:"project"`
	Title   string    `json:"title,omitempty"`
	Started time.Time `json:"started"`
	// State is the outcome, once there is one.
	State string `json:"state"`
	Out   string `json:"out"`
	// Pause says why a paused run stands still, and Wait what any other unfinished one is waiting for.
	Pause *worker.Pause `json:"paused,omitempty"`
	Wait  *worker.Wait  `json:"waiting,omitempty"`
}

func listingOf(status worker.Status) runEntry {
	run := status.Run
	entry := runEntry{
		Run: run.ID, Project: run.Project, Started: run.Started, State: string(status.State), Out: run.Out,
		Wait: status.Wait,
	}
	if status.Paused != nil {
		entry.Title = status.Paused.Title
		entry.Pause = status.Paused.Pause
	}
	if status.Result != nil {
		entry.State = string(status.Result.Outcome)
		entry.Title = status.Result.Title
	}
	return entry
}

// holdUp says why an unfinished run gets no further, if anything holds it up.
func (e runEntry) holdUp() string {
	switch {
	case e.Pause != nil:
		return fmt.Sprintf("%s is paused: %s. Then go on with `code-researcher resume %[1]s`.",
			e.Run, strings.TrimSuffix(e.Pause.Reason, "."))
	case e.Wait != nil && e.State == running:
		return fmt.Sprintf("%s is waiting since %s, and tries again at %s: %s",
			e.Run, e.Wait.Since.Local().Format(time.DateTime), e.Wait.Next.Local().Format(time.TimeOnly), e.Wait.Reason)
	}
	return ""
}

// knownStates returns every value that runEntry.State can have.
func knownStates() []string {
	known := []string{running, queued, interrupted, paused}
	for _, outcome := range slices.Sorted(maps.Keys(outcomeStatuses)) {
		known = append(known, string(outcome))
	}
	return known
}

func runsCommand(a *app) *cobra.Command {
	var project, outcome string
	command := &cobra.Command{
		Use:     "runs",
		Short:   "List the runs, newest first",
		Example: "  code-researcher runs --outcome accepted",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.listRuns(command.Context(), project, outcome)
		},
	}
	command.Flags().StringVar(&project, "project", "", "only the runs of this project")
	command.Flags().StringVar(&outcome, "outcome", "", "only the runs in this state, such as accepted or interrupted")
	a.addJSON(command)
	return command
}

func (a *app) listRuns(ctx context.Context, project, outcome string) error {
	client, err := a.openClient()
	if err != nil {
		return err
	}
	defer client.Close()
	all, err := client.Runs(ctx)
	if err != nil {
		return err
	}
	if known := knownStates(); outcome != "" && !slices.Contains(known, outcome) {
		a.warn(fmt.Sprintf("no run can be %q; %s", outcome, text.Suggest(outcome, known)))
	}
	entries := []runEntry{}
	for _, status := range all {
		entry := listingOf(status)
		if (project == "" || entry.Project == project) && (outcome == "" || entry.State == outcome) {
			entries = append(entries, entry)
		}
	}
	return printResult(a, map[string][]runEntry{"runs": entries}, func() { a.printRuns(entries) })
}

func (a *app) printRuns(all []runEntry) {
	if len(all) == 0 {
		a.say("There are no such runs. `code-researcher demo` makes one.")
		return
	}
	var table strings.Builder
	columns := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	fmt.Fprint(columns, "RUN\tSTATE\tCRASH")
	for _, run := range all {
		fmt.Fprintf(columns, "\n%s\t%s\t%s", run.Run, run.State, text.Line(run.Title, proseWidth))
	}
	_ = columns.Flush() // it writes to memory
	a.print(plain, "%s", table.String())
	for _, run := range all {
		if why := run.holdUp(); why != "" {
			a.print(yellow, "\n%s", why)
		}
	}
}
