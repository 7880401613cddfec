package starter

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/starter/internal/gc"
)

func gcCommand(a *app) *cobra.Command {
	var options gc.Options
	var limit string
	command := &cobra.Command{
		Use:   "gc",
		Short: "Keep the state folder under a size, by removing what can be made again",
		Long: "Keep the state folder under a size, by removing what can be made again.\n\n" +
			"Build trees, images, indexes, mirrors and caches go, least recently used first. Results stay,\n" +
			"and so does all that is in use or that an unfinished run needs.",
		Example: "  code-researcher gc --max-size 200GB --dry-run",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			size, err := humanize.ParseBytes(limit)
			if err != nil || size > math.MaxInt64 {
				return fault.Setup("--max-size %q is not a size; write it as 500MB or 200GB", limit)
			}
			if err := a.openState(); err != nil {
				return err
			}
			options.MaxBytes = int64(size)
			options.Needs = func() (gc.Needs, error) { return unfinishedNeeds(command.Context(), a.blobs) }
			report, err := gc.Run(command.Context(), a.dir, options)
			if err != nil {
				return err
			}
			return printResult(a, report, func() { a.printCollection(report) })
		},
	}
	command.Flags().StringVar(&limit, "max-size", "50GB", "the cap on the state folder; 0 removes all that can go")
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "only say what would go")
	a.addJSON(command)
	return command
}

// unfinishedNeeds lists what the unfinished runs may yet use.
func unfinishedNeeds(ctx context.Context, blobs *store.Store) (gc.Needs, error) {
	ids, err := runs.IDs(ctx, blobs)
	if err != nil {
		return nil, err
	}
	var needs gc.Needs
	for _, id := range ids {
		need, err := needOf(ctx, runs.Ledger{Blobs: blobs, ID: id})
		if err != nil {
			return nil, fmt.Errorf("nothing was removed, since it is not known what the run %s needs: %w", id, err)
		}
		if need != nil {
			needs = append(needs, *need)
		}
	}
	return needs, nil
}

// needOf returns nil for a run that has ended, or was never started.
func needOf(ctx context.Context, ledger runs.Ledger) (*gc.Need, error) {
	if result, err := ledger.Result(ctx); err != nil || result != nil {
		return nil, err
	}
	run, err := ledger.Run(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	job, err := store.Load[activities.Job](ctx, ledger.Blobs, run.Job)
	if err != nil {
		return nil, err
	}
	need := &gc.Need{
		Run: run.ID, Commit: run.Commit, Image: job.Case.ImagePin.Folder(), Kernel: job.Case.Kernel != nil,
	}
	// The repository may be a URL, or gone.
	if repo, err := git.Open(ctx, job.Case.Repo); err == nil {
		need.CommonDir = repo.CommonDir
	}
	need.Repo, err = store.Key(job.Case.Repo)
	if err != nil {
		return nil, err
	}
	need.Files, err = store.Key(job.Case.Files)
	return need, err
}

func (a *app) printCollection(report gc.Report) {
	size := func(bytes int64) string { return humanize.Bytes(uint64(bytes)) }
	verb := "Removed"
	if report.DryRun {
		verb = "Would remove"
	}
	for _, item := range report.Removed {
		a.print(plain, "%8s  %-14s %s, last used %s",
			size(item.Bytes), item.Kind, item.Path, humanize.Time(item.Used))
	}
	a.print(bold, "%s %s, leaving %s.", verb, size(report.BytesBefore-report.BytesAfter), size(report.BytesAfter))
	if report.BytesAfter <= report.MaxBytes {
		return
	}
	rest := report.BytesAfter
	for _, item := range report.Kept {
		a.print(faint, "%8s  %-14s stays: %s", size(item.Bytes), item.Kind, item.Reason)
		rest -= item.Bytes
	}
	a.warn(fmt.Sprintf("that is over the cap of %s. Results, histories and logs take %s, and always stay; "+
		"`code-researcher cancel RUN` frees what an unfinished run needs", size(report.MaxBytes), size(rest)))
}
