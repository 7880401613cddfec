package starter

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/tools"
	"github.com/code-researcher/code-researcher/worker"
)

// shift is how `serve` or `worker` is to work.
type shift struct {
	capacity worker.Capacity
	metrics  string
}

func (s *shift) addFlags(command *cobra.Command) {
	flags, usual := command.Flags(), worker.DefaultCapacity()
	flags.IntVar(&s.capacity.Builds, "max-builds", usual.Builds, "the most builds and reproductions at once")
	flags.IntVar(&s.capacity.Research, "max-research", usual.Research, "the most searches and other light steps at once")
	flags.IntVar(&s.capacity.ModelCalls, "max-model-calls", usual.ModelCalls, "the most model calls at once")
	flags.Float64Var(&s.capacity.ModelRate, "model-rate", 0, "the most model calls a minute, by all workers together (default no limit)")
	flags.StringVar(&s.metrics, "metrics", "", "offer Prometheus metrics on this address, such as 127.0.0.1:9464")
	config.AddModelProfileFlag(flags)
}

func (s *shift) check() error {
	if c := s.capacity; min(c.Builds, c.Research, c.ModelCalls) < 1 {
		return fault.Setup("a limit is too small; give --max-builds, --max-research and --max-model-calls at least 1")
	} else if !(c.ModelRate >= 0) {
		return fault.Setup("--model-rate is below zero; give the calls allowed in a minute, or 0 for no limit")
	}
	return nil
}

// keepTo takes away the capacity for the roles that are not named.
func (s *shift) keepTo(roles []string) error {
	var kept worker.Capacity
	for _, role := range roles {
		switch role {
		case "research":
			kept.Research, kept.ModelCalls, kept.ModelRate = s.capacity.Research, s.capacity.ModelCalls, s.capacity.ModelRate
		case "build":
			kept.Builds = s.capacity.Builds
		default:
			return fault.Setup("there is no role %q; choose research, build or both, as in --role research,build", role)
		}
	}
	if s.capacity = kept; len(roles) == 0 {
		return fault.Setup("--role is empty; choose research, build or both")
	}
	return nil
}

func workerCommand(a *app) *cobra.Command {
	var s shift
	var roles []string
	command := &cobra.Command{
		Use:   "worker",
		Short: "Work on detached runs and nights as one of a fleet, until stopped",
		Long: "Work on detached runs and nights as one of a fleet, until stopped.\n\n" +
			"TEMPORAL_ADDRESS names the cluster, and CODE_RESEARCHER_STORE the store that all machines share.\n" +
			"The research role asks the model and searches. The build role builds and runs code, and needs no key.",
		Example: "  code-researcher worker --role research --model-rate 500\n  code-researcher worker --role build --max-builds 4",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := cmp.Or(s.check(), s.keepTo(roles)); err != nil {
				return err
			}
			return a.joinFleet(command.Context(), s, roles)
		},
	}
	command.Flags().SortFlags = false
	command.Flags().StringSliceVar(&roles, "role", []string{"research", "build"}, "research, build or both")
	s.addFlags(command)
	return command
}

func (a *app) joinFleet(ctx context.Context, s shift, roles []string) (err error) {
	var asked *model.Client
	if s.capacity.Research > 0 {
		asked, err = model.FromEnv()
	}
	if err := cmp.Or(err, needGit(), tools.Check(ctx), a.openState()); err != nil {
		return err
	}
	if s.capacity.Builds > 0 {
		if err := sandbox.Check(ctx); err != nil {
			a.warn("builds that come here will fail: " + err.Error())
		}
	}
	live, connection, err := a.dialWith(ctx, worker.Dialer{Metrics: s.metrics})
	if err != nil {
		return err
	}
	stop, err := a.takeShift(ctx, connection, s, asked)
	if err != nil {
		return err
	}
	defer stop()
	a.say("Working as %s (%s) for %s, with the store %s. Ctrl-C stops.",
		a.state.Host(), strings.Join(roles, ", "), cmp.Or(worker.Cluster(), "the embedded server"), a.blobs)
	return untilStopped(ctx, live)
}

// untilStopped waits for Ctrl-C, which ends ctx, or for the loss of the server, which ends live.
func untilStopped(ctx, live context.Context) error {
	if <-live.Done(); ctx.Err() == nil {
		return context.Cause(live)
	}
	return nil
}
