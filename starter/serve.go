package starter

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/tools"
	"github.com/code-researcher/code-researcher/worker"
)

func serveCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run the Temporal server, its web UI and a worker until stopped",
		Long: "Run the Temporal server, its web UI and a worker until stopped.\n\n" +
			"The worker takes the runs of `fix --detach`, and asks the model with this command's key.",
		Example: "  code-researcher serve &\n  code-researcher fix case.yaml --detach",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.serve(command.Context()) },
	}
}

func (a *app) serve(ctx context.Context) error {
	if err := a.openState(); err != nil {
		return err
	}
	live, connection, err := a.dial(ctx)
	if err != nil {
		return err
	}
	if page := connection.UI(""); page != "" {
		a.say("Temporal's UI is at %s", page)
	}
	if model.Configured() {
		stop, err := a.takeDetachedRuns(ctx, connection)
		if err != nil {
			return err
		}
		defer stop()
		a.say("Serving. Hand over a run with `code-researcher fix CASE --detach`; Ctrl-C stops.")
	} else {
		// A worker with no key would end every waiting run at its first model call.
		a.warn("there is no OPENAI_API_KEY, so only the server and its UI are running, and detached runs wait")
	}
	if <-live.Done(); ctx.Err() != nil {
		return nil
	}
	return context.Cause(live)
}

func (a *app) takeDetachedRuns(ctx context.Context, connection *worker.Connection) (stop func(), err error) {
	asked, err := model.FromEnv()
	if err := cmp.Or(err, tools.Check(ctx)); err != nil {
		return nil, err
	}
	stop, claimed, err := a.work(connection, worker.Served, asked)
	if err == nil && !claimed {
		return nil, fault.Setup("another `serve` is using the state folder %s; stop it first", a.state)
	}
	return stop, err
}
