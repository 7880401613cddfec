package starter

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// shown is the result of `show`.
type shown struct {
	listed
	Steps  []runs.Step  `json:"steps"`
	Result *runs.Result `json:"result"`
}

// shownCall is the result of `show --step`.
type shownCall struct {
	Trajectory int           `json:"trajectory"`
	Step       int           `json:"step"`
	Kind       runs.Kind     `json:"kind"`
	Prompt     model.Request `json:"prompt"`
	Reply      model.Reply   `json:"reply"`
}

func showCommand(a *app) *cobra.Command {
	var step, trajectory int
	var out string
	command := &cobra.Command{
		Use:     "show RUN",
		Short:   "Show a run's steps and result, or one model call exactly",
		Long:    "Show a run's steps and result, or one model call exactly.\n\nRUN is a run's id, or any part that only one id has.",
		Example: "  code-researcher show k3x7\n  code-researcher show k3x7 --trajectory 2 --step 3",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			s, err := a.find(command.Context(), args[0])
			if err != nil {
				return err
			}
			if command.Flags().Changed("step") {
				return s.showCall(command.Context(), trajectory, step)
			}
			return s.show(command.Context(), trajectory, out)
		},
	}
	command.Flags().IntVar(&step, "step", 0, "print the prompt and the reply of this model call, counted from 1")
	command.Flags().IntVar(&trajectory, "trajectory", 0, "keep to this trajectory (default for --step: the one with the best patch)")
	command.Flags().StringVar(&out, "out", "", "write the patch, the report and the result to this folder again")
	a.addJSON(command)
	return command
}

func (s *session) show(ctx context.Context, trajectory int, out string) error {
	result, err := s.ledger.Result(ctx)
	if err != nil {
		return err
	}
	if out != "" {
		if result == nil {
			return fault.Setup("the run %s has no result yet; finish it with `code-researcher resume`", s.run.ID)
		}
		if err := report.WriteRun(ctx, s.ledger, *result, out); err != nil {
			return err
		}
		s.run.Out = out
	}
	steps, err := s.ledger.Steps(ctx, nil)
	if err != nil {
		return err
	}
	steps = slices.DeleteFunc(steps, func(step runs.Step) bool { return trajectory != 0 && step.Trajectory != trajectory })
	s.askFleet(ctx, s.run, result)
	short := s.describe(s.run, result)
	return printResult(s.app, shown{short, steps, result}, func() {
		s.print(bold, "%s at %.12s: %s", s.run.ID, s.run.Commit, short.State)
		for _, step := range steps {
			s.printStep(s.stdout, step)
		}
		if result != nil {
			s.printOutcome(*result)
			s.printPlaces(*result)
		}
	})
}

func (s *session) showCall(ctx context.Context, trajectory, step int) error {
	result, err := s.ledger.Result(ctx)
	if err != nil {
		return err
	}
	if trajectory == 0 {
		if trajectory = 1; result != nil && len(result.Candidates) > 0 {
			trajectory = result.Candidates[0].Trajectory
		}
	}
	calls, err := s.ledger.Exchanges(ctx)
	if err != nil {
		return err
	}
	calls = slices.DeleteFunc(calls, func(e runs.Exchange) bool { return e.Trajectory != trajectory })
	if step < 1 || step > len(calls) {
		return fault.Setup("trajectory %d has made %d model calls, so there is no step %d; `code-researcher show %s` lists them", trajectory, len(calls), step, s.run.ID)
	}
	call := calls[step-1]
	prompt, err := store.Load[model.Request](ctx, s.blobs, call.Request)
	if err != nil {
		return err
	}
	return printResult(s.app, shownCall{trajectory, step, call.Kind, prompt, call.Reply}, func() {
		s.print(bold, "Trajectory %d, call %d: %s by %s at temperature %g", trajectory, step, call.Kind, prompt.Model, prompt.Temperature)
		for _, message := range append(prompt.Messages, model.Message{Role: "reply", Content: call.Reply.Text}) {
			s.print(bold, "\n===== %s =====", message.Role)
			s.print(plain, "%s", message.Content)
		}
	})
}
