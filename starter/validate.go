package starter

import (
	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/input"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/validator"
)

// validation is the result of `validate`.
type validation = validator.Result

func validateCommand(a *app) *cobra.Command {
	var keys config.Case
	var settings config.Checking
	var patchFile string
	command := &cobra.Command{
		Use:   "validate [CASE] --patch FILE",
		Short: "Judge any patch against a crash, with no model",
		Example: `  code-researcher validate case.yaml --patch my.patch
  git diff | code-researcher validate case.yaml --patch -`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := settings.Check(); err != nil {
				return err
			}
			if patchFile == input.Stdin && keys.Crash == input.Stdin {
				return fault.Setup("--patch and --crash cannot both be standard input; save one of them to a file")
			}
			diff, err := patch.Read(patchFile)
			if err != nil {
				return err
			}
			pinned, err := a.pinCase(command.Context(), optionalArg(args), keys)
			if err != nil {
				return err
			}
			result, err := validator.Validate(command.Context(), a.state(), validator.Request{
				Case:     pinned,
				Patch:    diff,
				Settings: settings,
				Progress: func(line string) { a.say("%s", line) },
			})
			a.warn(result.Baseline.Warnings...) // they may explain the error
			if err != nil {
				return err
			}
			return a.printValidation(result)
		},
	}
	command.Flags().SortFlags = false
	command.Flags().StringVar(&patchFile, "patch", "",
		"a unified diff or a mail that holds one, or - for standard input")
	cobra.CheckErr(command.MarkFlagRequired("patch"))
	a.addJSON(command)
	settings.AddFlags(command.Flags())
	keys.AddFlags(command.Flags())
	return command
}

func (a *app) printValidation(result validation) error {
	err := printResult(a, result, func() {
		a.printChecks(result.Judgement)
		a.printVerdict(string(result.Verdict), result.Summary)
	})
	if err != nil {
		return err
	}
	switch result.Verdict {
	case runs.Accepted:
		return nil
	case runs.NotReproduced:
		return exitStatus(statusNotReproduced)
	}
	return exitStatus(statusNoPatch)
}
