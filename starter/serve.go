package starter

import (
	"context"
	"math"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/worker"
)

// workerFlags are the flags that `serve` and `worker` share.
type workerFlags struct {
	capacity worker.Capacity
	metrics  string
}

func (f *workerFlags) add(flags *pflag.FlagSet) {
	usual := worker.DefaultCapacity()
	flags.IntVar(&f.capacity.Builds, "max-builds", usual.Builds, "the most builds and reproductions at once")
	flags.IntVar(&f.capacity.Research, "max-research", usual.Research,
		"the most searches and other light steps at once")
	flags.IntVar(&f.capacity.ModelCalls, "max-model-calls", usual.ModelCalls, "the most model calls at once")
	flags.Float64Var(&f.capacity.ModelRate, "model-rate", 0,
		"the most model calls a minute, by all workers together (default no limit)")
	flags.StringVar(&f.metrics, "metrics", "", "offer Prometheus metrics on this address, such as 127.0.0.1:9464")
	config.AddModelProfileFlag(flags)
}

func (f *workerFlags) check() error {
	if min(f.capacity.Builds, f.capacity.Research, f.capacity.ModelCalls) < 1 {
		return fault.Setup("a limit is too small; give --max-builds, --max-research and --max-model-calls at least 1")
	}
	if f.capacity.ModelRate < 0 || math.IsNaN(f.capacity.ModelRate) {
		return fault.Setup("--model-rate is below zero; give the calls allowed in a minute, or 0 for no limit")
	}
	return nil
}

func serveCommand(a *app) *cobra.Command {
	var f workerFlags
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the Temporal server, its web UI and a worker until stopped",
		Long: "Run the Temporal server, its web UI and a worker until stopped.\n\n" +
			"The worker takes the runs of `fix --detach`, and asks the model with this command's key.",
		Example: "  code-researcher serve &\n  code-researcher fix case.yaml --detach",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.serve(command.Context(), f) },
	}
	f.add(command.Flags())
	return command
}

func (a *app) serve(ctx context.Context, f workerFlags) error {
	if err := f.check(); err != nil {
		return err
	}
	if err := a.openState(); err != nil {
		return err
	}
	client := a.newClient(worker.Options{Metrics: f.metrics})
	defer client.Close()
	if !model.Configured() {
		// A worker with no key would pause every waiting run at its first model call, so it is given no capacity.
		return client.Serve(ctx, worker.ServeOptions{Primary: true, OnReady: func() {
			a.warn("there is no OPENAI_API_KEY or ANTHROPIC_API_KEY, " +
				"so only the server and its UI are running, and detached runs wait")
		}})
	}
	return client.Serve(ctx, worker.ServeOptions{Capacity: f.capacity, Primary: true, OnReady: func() {
		a.say("Serving. Hand over a run with `code-researcher fix CASE --detach`; Ctrl-C stops.")
	}})
}
