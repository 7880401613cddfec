package starter

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	enumspb "go.temporal.io/api/enums/v1"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/starter/internal/doctor"
	"github.com/code-researcher/code-researcher/worker"
)

// diagnosis is the result of `doctor`.
type diagnosis struct {
	// OK says that nothing which is needed has failed.
	OK     bool            `json:"ok"`
	Checks doctor.Findings `json:"checks"`
}

func doctorCommand(a *app) *cobra.Command {
	settings, kernel := config.Defaults(), false
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Try out this machine's tools, Temporal and the model, and print the cure for each fault",
		Long: "Try out this machine's tools, Temporal and the model, and print the cure for each fault.\n\n" +
			"It contacts only what you have configured. The model is asked for one word, which costs a few tokens.\n" +
			"The exit status is 2 if anything required fails.",
		Example: "  code-researcher doctor\n  code-researcher doctor --kernel --json",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			box := sandbox.Box{Disabled: sandbox.Check(ctx) != nil}
			findings := doctor.Examine(ctx, slices.Concat(doctor.Programs(box), []doctor.Check{a.temporalCheck(), modelCheck(settings)}, doctor.Kernel(box)))
			needs := []doctor.Need{doctor.Required}
			if kernel {
				needs = append(needs, doctor.Kernels)
			}
			return cmp.Or(ctx.Err(), a.printDiagnosis(findings, needs))
		},
	}
	command.Flags().BoolVar(&kernel, "kernel", false, "also require what kernel cases need")
	command.Flags().StringVar(&settings.Model, "model", settings.Model, "the model to ask")
	config.AddModelProfileFlag(command.Flags())
	a.addJSON(command)
	return command
}

func (a *app) temporalCheck() doctor.Check {
	return doctor.Check{
		Name: "temporal", Need: doctor.Required, Cure: "read code-researcher.log in the state folder, and check any TEMPORAL_ variables",
		Try: func(ctx context.Context) (string, error) {
			if err := a.openState(); err != nil {
				return "", err
			}
			ctx, connection, err := a.dial(ctx)
			if err != nil {
				return "", err
			}
			// Unlike a health check, this needs the namespace and the right to use it.
			_, err = connection.Client.DescribeTaskQueue(ctx, "doctor", enumspb.TASK_QUEUE_TYPE_WORKFLOW)
			return cmp.Or(worker.Cluster(), "the embedded server") + " answers", err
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
		asked, err := model.FromEnv()
		if err != nil {
			return "", err
		}
		const fewTokens = 32 // a reply that this cuts short is still an answer
		_, err = asked.Complete(ctx, model.Request{
			Model: settings.Model, MaxOutput: fewTokens, Messages: []model.Message{{Role: model.User, Content: "Reply with the word OK."}},
		})
		return settings.Model + " answers", err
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
	if err == nil && !result.OK {
		return exitStatus(statusBadSetup)
	}
	return err
}

func (a *app) printFinding(finding doctor.Finding, needed bool) {
	const columns = "%-7s %-13s %-12s %s"
	word, style := "ok", plain
	if !finding.OK && needed {
		word, style = "FAILED", red
	} else if !finding.OK {
		word, style = "lacking", yellow
	}
	a.print(style, columns, word, finding.Name, finding.Need, finding.Detail)
	if !finding.OK {
		a.print(plain, columns, "", "", "cure:", finding.Cure)
	}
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
