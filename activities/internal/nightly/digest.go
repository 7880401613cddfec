package nightly

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// CloseInput is what the workflow knows at the end of a night. The store has the rest.
type CloseInput struct {
	Night
	Ending   backlog.Ending    `json:"ending"`
	Problems []backlog.Problem `json:"problems,omitempty"`
}

// Close writes the digest and posts it to the webhook, only once however often it is called.
func (r *Runner) Close(ctx context.Context, in CloseInput) (backlog.Digest, error) {
	digest, err := store.Once(ctx, r.Blobs, r.records.Key("digest"), func() (backlog.Digest, error) {
		repairs, err := r.settleAll(ctx)
		if err != nil {
			return backlog.Digest{}, err
		}
		return r.publishDigest(ctx, in, repairs, nil)
	})
	if err != nil {
		return digest, err
	}
	return digest, store.Write(ctx, r.Blobs, backlog.LastKey(r.plan.Name), r.night.ID)
}

// Pause publishes the digest so far, once for each pause, or else records that the night goes on.
func (r *Runner) Pause(ctx context.Context, in CloseInput, pause runs.Pause) error {
	if !pause.Holds() {
		return r.records.ClearPaused(ctx)
	}
	earlier, err := r.records.Paused(ctx)
	if err != nil {
		return err
	}
	if earlier != nil {
		earlier.Pause.At = pause.At // Another run has failed too, and the webhook knows already.
		return r.records.SetPaused(ctx, *earlier)
	}
	repairs, err := r.repairsSoFar(ctx)
	if err != nil {
		return err
	}
	in.Ending = backlog.Paused
	in.Problems = append(in.Problems, backlog.ProblemOf(pause))
	digest, err := r.publishDigest(ctx, in, repairs, &pause)
	if err != nil {
		return err
	}
	return r.records.SetPaused(ctx, digest)
}

// repairsSoFar returns the work of a paused night, and leaves its records as they are.
func (r *Runner) repairsSoFar(ctx context.Context) ([]backlog.Repair, error) {
	repairs, err := r.records.Repairs(ctx)
	if err != nil {
		return nil, err
	}
	for i := range repairs {
		repair := &repairs[i]
		if repair.Outcome != "" {
			continue
		}
		repair.Outcome = backlog.OnHold
		repair.Summary = "No finished step will be repeated."
		repair.Out = ""
		if repair.Run == "" {
			continue
		}
		if repair.Usage, err = r.usageOf(ctx, repair.Run); err != nil {
			return nil, err
		}
	}
	return repairs, nil
}

func (r *Runner) publishDigest(
	ctx context.Context, in CloseInput, repairs []backlog.Repair, pause *runs.Pause,
) (backlog.Digest, error) {
	digest := backlog.Digest{
		Night: in.ID, Name: r.plan.Name, Started: in.Started, Ended: time.Now(), Ending: in.Ending, Pause: pause,
		Problems: in.Problems, Limits: r.plan.Limits, Page: filepath.Join(r.folder(), report.DigestFile),
	}
	summary, err := store.ReadOrZero[backlog.Summary](ctx, r.Blobs, r.records.Key(summaryKey))
	if err != nil {
		return digest, err
	}
	if err := r.addPatches(ctx, &digest); err != nil {
		summary.Warnings = append(summary.Warnings, fmt.Sprintf("some open patches could not be listed: %v", err))
	}
	r.publishPatches(ctx, &digest)
	digest.Fill(summary, repairs)
	if err := r.write(digest); err != nil {
		digest.Warnings = append(digest.Warnings, fmt.Sprintf("the digest could not be written: %v", err))
		digest.Page = ""
	}
	err = backlog.WebhookOf(r.Dir, r.plan.Name).Post(ctx, digest)
	if ctx.Err() != nil {
		return digest, ctx.Err()
	}
	if err != nil {
		digest.Warnings = append(digest.Warnings, fmt.Sprintf("the webhook did not take the digest: %v", err))
		_ = r.write(digest) // The store keeps the warning in any case.
	}
	return digest, nil
}

// settleAll ends the repairs that the workflow could not wait for.
// It also writes out the results of runs that ended on other hosts.
func (r *Runner) settleAll(ctx context.Context) ([]backlog.Repair, error) {
	repairs, err := r.records.Repairs(ctx)
	if err != nil {
		return nil, err
	}
	for i := range repairs {
		repair := &repairs[i]
		if repair.Outcome == "" {
			if err := r.readOutcome(ctx, repair); err != nil {
				return nil, err
			}
			if err := r.saveRepair(ctx, *repair); err != nil {
				return nil, err
			}
		}
		if repair.Out != "" && !r.ensureResults(ctx, *repair) {
			repair.Out = "" // `show RUN --out DIR` still writes them.
		}
	}
	return repairs, nil
}

// ensureResults writes a repair's folder of results if that is missing, and reports whether it is there now.
func (r *Runner) ensureResults(ctx context.Context, repair backlog.Repair) bool {
	if _, err := os.Stat(filepath.Join(repair.Out, report.ResultFile)); err == nil {
		return true
	}
	result, err := r.resultOf(ctx, repair.Run)
	if err != nil || result == nil {
		return false
	}
	return report.WriteRun(ctx, runs.Ledger{Blobs: r.Blobs, ID: repair.Run}, *result, repair.Out) == nil
}

func (r *Runner) write(digest backlog.Digest) error {
	return report.WriteDigest(r.folder(), filepath.Join(r.plan.Out, report.LatestLink), digest)
}
