package starter

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/starter/internal/doctor"
)

// diagnosis is the result of `doctor`.
type diagnosis struct {
	// OK says that nothing which is needed has failed.
	OK     bool            `json:"ok"`
	Checks doctor.Findings `json:"checks"`
}

func doctorCommand(a *app) *cobra.Command {
	settings := config.Defaults()
	var kernel bool
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Try out this machine's tools, Temporal and the model, and print the cure for each fault",
		Long: "Try out this machine's tools, Temporal and the model, and print the cure for each fault.\n\n" +
			"It contacts only what you have configured. The model is asked for one word, which costs a few tokens.\n" +
			"The exit status is 2 if anything required fails.",
		Example: "  code-researcher doctor\n  code-researcher doctor --kernel --json",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.diagnose(command.Context(), settings, kernel)
		},
	}
	command.Flags().BoolVar(&kernel, "kernel", false, "also require what kernel cases need")
	command.Flags().StringVar(&settings.Model, "model", settings.Model, "the model to ask")
	config.AddModelProfileFlag(command.Flags())
	a.addJSON(command)
	return command
}

func (a *app) diagnose(ctx context.Context, settings config.Settings, kernel bool) error {
	box := sandbox.Box{Disabled: sandbox.Check(ctx) != nil}
	services := []doctor.Check{a.temporalCheck(), modelCheck(settings)}
	findings := doctor.Run(ctx, slices.Concat(doctor.Programs(box), services, doctor.Kernel(box)))
	needs := []doctor.Need{doctor.Required}
	if kernel {
		needs = append(needs, doctor.Kernels)
	}
	// After a Ctrl-C the findings so far are still printed, but they do not decide the exit status.
	status := a.printDiagnosis(findings, needs)
	if err := ctx.Err(); err != nil {
		return err
	}
	return status
}

func (a *app) temporalCheck() doctor.Check {
	return doctor.Check{
		Name: "temporal",
		Need: doctor.Required,
		Cure: "read code-researcher.log in the state folder, and check any TEMPORAL_ variables",
		Try: func(ctx context.Context) (string, error) {
			client, err := a.openClient()
			if err != nil {
				return "", err
			}
			defer client.Close()
			return serverName() + " answers", client.Ping(ctx)
		},
	}
}

// modelCheck is required once a model is configured. Until then, everything but repairs works.
func modelCheck(settings config.Settings) doctor.Check {
	check := doctor.Check{Name: "model", Need: doctor.ForFix, Cure: "try again, or check the provider's status"}
	if model.Configured() {
		check.Need = doctor.Required
	}
	check.Try = func(ctx context.Context) (string, error) {
		client, err := model.FromEnv()
		if err != nil {
			return "", err
		}
		// The list of models lets an error suggest a name. Only a call shows that the account has credit.
		if _, err := client.Check(ctx, settings.Model, false); err != nil {
			return "", err
		}
		return settings.Model + " answers", client.Try(ctx, settings.Model)
	}
	return check
}

func (a *app) printDiagnosis(findings doctor.Findings, needs []doctor.Need) error {
	result := diagnosis{OK: findings.Lacking(needs...) == nil, Checks: findings}
	err := printResult(a, result, func() {
		for _, finding := range findings {
			a.printFinding(finding, slices.Contains(needs, finding.Need))
		}
		a.print(bold, "\n%s", readiness(findings))
	})
	if err != nil {
		return err
	}
	if !result.OK {
		return exitStatus(statusBadSetup)
	}
	return nil
}

func (a *app) printFinding(finding doctor.Finding, needed bool) {
	const columns = "%-7s %-13s %-12s %s"
	if finding.OK {
		a.print(plain, columns, "ok", finding.Name, finding.Need, finding.Detail)
		return
	}
	if needed {
		a.print(red, columns, "FAILED", finding.Name, finding.Need, finding.Detail)
	} else {
		a.print(yellow, columns, "lacking", finding.Name, finding.Need, finding.Detail)
	}
	a.print(plain, columns, "", "", "cure:", finding.Cure)
}

func readiness(findings doctor.Findings) string {
	if lacking := findings.Lacking(doctor.Required); lacking != nil {
		return fmt.Sprintf("Not ready: mend %s.", strings.Join(lacking, ", "))
	}
	verdict := "Ready."
	if findings.Lacking(doctor.ForFix) != nil {
		verdict = "Ready for demo, triage, search, validate and mcp. `fix` needs a model."
	}
	if lacking := findings.Lacking(doctor.Kernels); lacking != nil {
		verdict += fmt.Sprintf(" For kernel cases, mend %s.", strings.Join(lacking, ", "))
	}
	return verdict
}
