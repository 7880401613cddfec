package starter

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/tools"
	"github.com/code-researcher/code-researcher/worker"
)

func workerCommand(a *app) *cobra.Command {
	var f workerFlags
	var roles []string
	command := &cobra.Command{
		Use:   "worker",
		Short: "Work on detached runs and nights as one of a fleet, until stopped",
		Long: `Work on detached runs and nights as one of a fleet, until stopped.

TEMPORAL_ADDRESS names the cluster, and CODE_RESEARCHER_STORE the store that all machines share.
The research role asks the model and searches. The build role builds and runs code, and needs no key.`,
		Example: `  code-researcher worker --role research --model-rate 500
  code-researcher worker --role build --max-builds 4`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return a.work(command.Context(), f, roles) },
	}
	command.Flags().SortFlags = false
	command.Flags().StringSliceVar(&roles, "role", []string{"research", "build"}, "research, build or both")
	f.add(command.Flags())
	return command
}

func (a *app) work(ctx context.Context, f workerFlags, roles []string) error {
	if err := f.check(); err != nil {
		return err
	}
	capacity, err := capacityFor(roles, f.capacity)
	if err != nil {
		return err
	}
	if err := checkWorker(ctx, capacity); err != nil {
		return err
	}
	if err := a.openState(); err != nil {
		return err
	}
	if capacity.Builds > 0 {
		if err := sandbox.Check(ctx); err != nil {
			a.warn("builds that come here will fail: " + err.Error())
		}
	}
	client := a.newClient(worker.Options{Metrics: f.metrics})
	defer client.Close()
	return client.Serve(ctx, worker.ServeOptions{Capacity: capacity, OnReady: func() {
		a.say("Working as %s (%s) for %s, with the store %s. Ctrl-C stops.",
			a.dir.Host(), strings.Join(roles, ", "), serverName(), a.blobs)
	}})
}

// capacityFor returns the part of a capacity that some roles use.
func capacityFor(roles []string, full worker.Capacity) (worker.Capacity, error) {
	var part worker.Capacity
	if len(roles) == 0 {
		return part, fault.Setup("--role is empty; choose research, build or both")
	}
	for _, role := range roles {
		switch role {
		case "research":
			part.Research = full.Research
			part.ModelCalls = full.ModelCalls
			part.ModelRate = full.ModelRate
		case "build":
			part.Builds = full.Builds
		default:
			return part, fault.Setup("there is no role %q; choose research, build or both, as in --role research,build",
				role)
		}
	}
	return part, nil
}

// checkWorker finds what this machine lacks before a store or a server is reached. Serve would find it only after.
func checkWorker(ctx context.Context, capacity worker.Capacity) error {
	if capacity.Research > 0 {
		if _, err := model.FromEnv(); err != nil {
			return err
		}
	}
	if err := git.Check(); err != nil {
		return err
	}
	return tools.Check(ctx)
}

func serverName() string { return cmp.Or(worker.Cluster(), "the embedded server") }
