package starter

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/worker"
)

func resumeCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "resume RUN",
		Short:   "Go on with an interrupted run, or follow one that is under way",
		Example: "  code-researcher resume k3x7",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if a.isEvaluation(command.Context(), args[0]) {
				return a.resumeEvaluation(command.Context(), evalOptions{resume: args[0]})
			}
			s, err := a.find(command.Context(), args[0])
			if err != nil {
				return err
			}
			return s.resume(command.Context())
		},
	}
	a.addJSON(command)
	return command
}

func (s *session) resume(ctx context.Context) error {
	if result, err := s.ledger.Result(ctx); err != nil {
		return err
	} else if result != nil {
		return s.deliverAgain(ctx, *result)
	}
	asked, err := s.equip(ctx, s.run, s.job)
	if err != nil {
		return err
	}
	if ctx, err = s.connect(ctx); err != nil {
		return err
	}
	if s.run.Detached {
		if err := s.checkServed(ctx, s.temporal); err != nil {
			return err
		}
	}
	return s.drive(ctx, asked)
}

// deliverAgain repeats the result of a run that has ended, but not over that of a later run.
func (s *session) deliverAgain(ctx context.Context, result runs.Result) error {
	s.say("The run ended at %s, and this is its result. `code-researcher fix` starts a new one.", result.Ended.Local().Format(time.DateTime))
	if held := report.ReadRun(s.run.Out); held.Ended.After(result.Ended) {
		s.warn(fmt.Sprintf("%s now holds the results of %s, and is left alone", s.run.Out, held.Run))
		s.run.Out = s.state.Join(state.Results, s.run.ID)
	}
	return s.deliver(ctx, result)
}

func cancelCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "cancel RUN",
		Short:   "End a run for good, keeping what it has found",
		Example: "  code-researcher cancel k3x7",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			s, err := a.find(command.Context(), args[0])
			if err != nil {
				return err
			}
			result, err := s.cancel(command.Context())
			if err != nil {
				return err
			}
			short := a.describe(s.run, result)
			return printResult(a, short, func() { a.print(plain, "%s: %s", short.Run, short.State) })
		},
	}
	a.addJSON(command)
	return command
}

// cancel returns the run's result, or nil if the run must wait for another command to wind it up.
func (s *session) cancel(ctx context.Context) (*runs.Result, error) {
	if result, err := s.ledger.Result(ctx); err != nil {
		return nil, err
	} else if result != nil {
		s.say("The run had ended already, so nothing was cancelled.")
		return result, nil
	}
	ctx, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	// A run that was killed before its workflow began needs one, to record its end.
	if _, err := s.temporal.Start(ctx, s.run, s.job); err != nil {
		return nil, err
	}
	if err := s.temporal.Client.CancelWorkflow(ctx, s.run.ID, ""); err != nil {
		return nil, err
	}
	if s.run.Detached {
		if serving, err := s.temporal.Serving(ctx); err != nil {
			return nil, err
		} else if !serving.Research || !serving.Build {
			s.warn("nothing is serving, so the run will be wound up when you start `code-researcher serve` or `worker`")
			return nil, nil
		}
	} else if s.run.Parent != "" && !s.attended(worker.QueuesOf(s.run)) {
		// Its queues are also those of its sibling runs, which a worker with no model would end.
		s.warn("the run will be wound up when you go on with " + s.run.Parent)
		return nil, nil
	}
	return s.finish(ctx, nil) // with no model, winding up cannot spend anything
}
