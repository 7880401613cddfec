package starter

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/worker"
)

func reviseCommand(a *app) *cobra.Command {
	var comment, modelName string
	var start worker.StartOptions
	command := &cobra.Command{
		Use:   "revise RUN --comment TEXT",
		Short: "Make a second version of a run's patch, from a reviewer's remark",
		Long: "Make a second version of a run's patch, from a reviewer's remark.\n\n" +
			"A new run goes on from the memory behind the best patch, with the same case and settings.\n" +
			"Its mail is [PATCH v2], and says below the commit's message what has changed.",
		Example: "  code-researcher revise k3x7 --comment 'Check the length in the caller instead.' --out v2",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			job, err := a.revisionJob(command.Context(), args[0], comment)
			if err != nil {
				return err
			}
			if modelName != "" {
				a.changeModel(&job.Settings, modelName)
			}
			return a.startRun(command.Context(), job, start)
		},
	}
	command.Flags().StringVar(&comment, "comment", "", "the reviewer's remark")
	command.Flags().StringVar(&modelName, "model", "", "the model to ask (default: that of the run)")
	addStartFlags(command.Flags(), &start)
	a.addJSON(command)
	return command
}

// revisionJob returns the job of a run that goes on from the best patch of an earlier one.
func (a *app) revisionJob(ctx context.Context, name, comment string) (activities.Job, error) {
	if strings.TrimSpace(comment) == "" {
		return activities.Job{}, fault.Setup("there is no comment; say with --comment what should change")
	}
	found, err := a.findRun(ctx, name)
	if err != nil {
		return activities.Job{}, err
	}
	result, err := found.ledger.Result(ctx)
	if err != nil {
		return activities.Job{}, err
	}
	if result == nil || len(result.Candidates) == 0 {
		return activities.Job{}, fault.Setup("the run %s has no patch to revise; "+
			"`resume` it if it is unfinished, or run `fix` with --hint", found.run.ID)
	}
	job := found.job
	job.Revision = nextRevision(job, *result, comment)
	job.Replay = false
	job.Patch = ""
	job.Settings.Trajectories = 1
	return job, nil
}

// nextRevision numbers the version that follows a run's. A patch that the run did not hand back has reached no
// reviewer, so the next one takes its number.
func nextRevision(job activities.Job, result runs.Result, comment string) *activities.Revision {
	next := &activities.Revision{
		Candidate: result.Candidates[0], Comment: comment, First: firstRun(job, result.Run), Version: job.Version(),
	}
	if runs.HasPatch(result.Outcome) || job.Patch != "" {
		next.Version++
	} else if job.Revision != nil {
		next.Previous = cmp.Or(job.Revision.Previous, job.Revision.Candidate.Patch)
	}
	return next
}

// firstRun returns the run that a run's line of revisions began with.
func firstRun(job activities.Job, id string) string {
	if job.Revision == nil {
		return id
	}
	return cmp.Or(job.Revision.First, id)
}

// changeModel makes one model both research and write.
func (a *app) changeModel(settings *config.Settings, name string) {
	if settings.PriceInput+settings.PriceOutput > 0 && name != settings.Model {
		a.warn("costs are reckoned at the prices of " + settings.Model + ", which the first run had")
	}
	settings.Model = name
	settings.SynthesisModel = ""
	settings.SynthesisPriceInput = 0
	settings.SynthesisPriceCached = 0
	settings.SynthesisPriceCacheWrite = 0
	settings.SynthesisPriceOutput = 0
}
