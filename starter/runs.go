package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/worker"
)

// The states of a run that has no outcome yet.
const (
	running     = "running"
	queued      = "queued"
	interrupted = "interrupted"
)

// states lists all that a run can be.
func states() []string {
	known := []string{running, queued, interrupted}
	for _, outcome := range slices.Sorted(maps.Keys(statuses)) {
		known = append(known, string(outcome))
	}
	return known
}

// listed is a run in short.
type listed struct {
	Run     string    `json:"run"`
	Project string    `json:"project"`
	Title   string    `json:"title,omitempty"`
	Started time.Time `json:"started"`
	// State is the outcome, once there is one.
	State string `json:"state"`
	Out   string `json:"out"`
}

func runsCommand(a *app) *cobra.Command {
	var project, outcome string
	command := &cobra.Command{
		Use:     "runs",
		Short:   "List the runs, newest first",
		Example: "  code-researcher runs --outcome accepted",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			all, err := a.list(command.Context())
			if err != nil {
				return err
			}
			if known := states(); outcome != "" && !slices.Contains(known, outcome) {
				a.warn(fmt.Sprintf("no run can be %q; %s", outcome, text.Suggest(outcome, known)))
			}
			all = slices.DeleteFunc(all, func(r listed) bool {
				return r.Project != cmp.Or(project, r.Project) || r.State != cmp.Or(outcome, r.State)
			})
			return printResult(a, map[string][]listed{"runs": all}, func() { a.printRuns(all) })
		},
	}
	command.Flags().StringVar(&project, "project", "", "only the runs of this project")
	command.Flags().StringVar(&outcome, "outcome", "", "only the runs in this state, such as accepted or interrupted")
	a.addJSON(command)
	return command
}

func (a *app) list(ctx context.Context) ([]listed, error) {
	if err := a.openState(); err != nil {
		return nil, err
	}
	ids, err := runs.IDs(ctx, a.blobs)
	all := []listed{}
	for _, id := range ids {
		records := runs.Ledger{Blobs: a.blobs, ID: id}
		run, errRun := records.Run(ctx)
		result, errResult := records.Result(ctx)
		if err := errors.Join(errRun, errResult); err == nil {
			a.askFleet(ctx, run, result)
			all = append(all, a.describe(run, result))
		} else if !errors.Is(err, fs.ErrNotExist) { // which is a run being recorded this moment
			a.warn(fmt.Sprintf("the run %s cannot be read: %v", id, err))
		}
	}
	slices.SortFunc(all, func(a, b listed) int { return b.Started.Compare(a.Started) })
	return all, err
}

// askFleet lets describe tell whether a run on an outside cluster is being worked on. It asks at most once.
func (a *app) askFleet(ctx context.Context, run runs.Run, result *runs.Result) {
	if result != nil || a.fleet != nil || !inFleet(run) {
		return
	}
	a.fleet = new(worker.Serving)
	ctx, connection, err := a.dial(ctx)
	if err == nil {
		defer connection.Client.Close()
		*a.fleet, err = connection.Serving(ctx)
	}
	if err != nil {
		a.warn(fmt.Sprintf("runs shown as queued may be running: %v", err))
	}
}

func inFleet(run runs.Run) bool {
	return run.Detached && run.Cluster != "" && run.Cluster == worker.Cluster()
}

func (a *app) describe(run runs.Run, result *runs.Result) listed {
	short := listed{Run: run.ID, Project: run.Project, Started: run.Started, State: interrupted, Out: run.Out}
	switch {
	case result != nil:
		short.State, short.Title = string(result.Outcome), result.Title
	case a.attended(worker.QueuesOf(run)), inFleet(run) && a.fleet != nil && a.fleet.Research && a.fleet.Build:
		short.State = running
	case run.Detached:
		short.State = queued
	}
	return short
}

func (a *app) printRuns(all []listed) {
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
}
