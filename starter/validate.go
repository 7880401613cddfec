package starter

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/record"
	"github.com/code-researcher/code-researcher/tools"
	"github.com/code-researcher/code-researcher/validator"
)

// validation is the result of `validate`.
type validation struct {
	record.Judgement
	Commit   string          `json:"commit"`
	Baseline record.Baseline `json:"baseline"`
}

func validateCommand(a *app) *cobra.Command {
	var keys config.Case
	var settings config.Checking
	var patchFile string
	command := &cobra.Command{
		Use:     "validate [CASE] --patch FILE",
		Short:   "Judge any patch against a crash, with no model",
		Example: "  code-researcher validate case.yaml --patch my.patch\n  git diff | code-researcher validate case.yaml --patch -",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := settings.Check(); err != nil {
				return err
			}
			diff, err := patch.Read(patchFile)
			if err != nil {
				return err
			}
			pinned, err := a.pinCase(command.Context(), args, keys)
			if err != nil {
				return err
			}
			result, err := a.validate(command.Context(), pinned, settings, diff)
			if err != nil {
				return err
			}
			return a.printValidation(result)
		},
	}
	command.Flags().SortFlags = false
	command.Flags().StringVar(&patchFile, "patch", "", "a unified diff or a mail that holds one, or - for standard input")
	cobra.CheckErr(command.MarkFlagRequired("patch"))
	a.addJSON(command)
	settings.AddFlags(command.Flags())
	keys.AddFlags(command.Flags())
	return command
}

func (a *app) validate(ctx context.Context, pinned config.Pinned, settings config.Checking, diff []byte) (validation, error) {
	result := validation{Commit: pinned.Commit}
	if err := needSandbox(ctx, pinned, settings); err != nil {
		return result, err
	}
	if err := tools.Check(ctx); err != nil && !settings.Paper() { // the search for concerns needs ctags
		return result, err
	}
	v, err := validator.New(ctx, a.state, a.blobs, pinned, settings)
	if err != nil {
		return result, err
	}
	a.say("Building commit %.12s and reproducing the crash.", pinned.Commit)
	if result.Baseline, err = v.Reproduce(ctx); err != nil {
		return result, err
	}
	a.say("%s", result.Baseline.Summary)
	a.warn(result.Baseline.Warnings...)
	result.Judgement, err = v.Judge(ctx, result.Baseline, diff)
	return result, err
}

func (a *app) printValidation(result validation) error {
	err := printResult(a, result, func() {
		a.printChecks(result.Judgement)
		a.printVerdict(string(result.Verdict), result.Summary)
	})
	switch {
	case err != nil || result.Verdict == record.Accepted:
		return err
	case result.Verdict == record.NotReproduced:
		return exitStatus(statusNotReproduced)
	}
	return exitStatus(statusNoPatch)
}
