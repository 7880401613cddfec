package starter

import (
	"context"
	"errors"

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
	if err := errors.Join(a.openState(), tools.Check(ctx)); err != nil {
		return err
	}
	asked, err := model.FromEnv()
	if err != nil && model.Configured() {
		return err
	} else if err != nil {
		a.warn("there is no OPENAI_API_KEY, so a detached run will end at its first model call")
	}
	release, claimed := a.claim(worker.Served)
	defer release()
	if !claimed {
		return fault.Setup("another `serve` is using the state folder %s; stop it first", a.state)
	}
	live, connection, err := a.dial(ctx)
	if err != nil {
		return err
	}
	stop, err := a.work(connection, worker.Served, asked)
	if err != nil {
		return err
	}
	defer stop()
	if page := connection.UI(""); page != "" {
		a.say("Temporal's UI is at %s", page)
	}
	a.say("Serving. Hand over a run with `code-researcher fix CASE --detach`; Ctrl-C stops.")
	if <-live.Done(); ctx.Err() != nil {
		return nil
	}
	return context.Cause(live)
}
