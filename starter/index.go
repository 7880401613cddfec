package starter

import (
	"context"
	"fmt"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/tools"
)

func addSourceFlags(flags *pflag.FlagSet, source *tools.Options) {
	flags.StringVar(&source.Repo, "repo", ".", "a folder of the git repository")
	flags.StringVar(&source.Commit, "commit", "HEAD", "the commit to read; uncommitted changes are never seen")
}

// useIndexes opens the state, and has options keep their indexes in it. The caller ends the progress.
func (a *app) useIndexes(options *tools.Options) (*indexProgress, error) {
	if err := a.openState(); err != nil {
		return nil, err
	}
	progress := &indexProgress{app: a}
	options.IndexDir = a.dir.Join(state.Indexes)
	options.Progress = progress.show
	return progress, nil
}

// indexProgress shows a bar for each index on a terminal, and elsewhere one line.
type indexProgress struct {
	app   *app
	index string
	bar   *progressbar.ProgressBar
}

func (p *indexProgress) show(index string, done, total int) {
	if index != p.index {
		p.end()
		p.begin(index, total)
	}
	_ = p.bar.Set(done) // a bar that cannot be drawn stops nothing
}

func (p *indexProgress) begin(index string, total int) {
	unit := "file"
	if index == "history" {
		unit = "commit"
	}
	p.app.say("Indexing %s: %s", index, text.Count(total, unit))
	p.index = index
	p.bar = progressbar.NewOptions(total,
		progressbar.OptionSetWriter(p.app.stderr),
		progressbar.OptionSetVisibility(isTerminal(p.app.stderr)),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionShowCount(),
		progressbar.OptionClearOnFinish(),
	)
}

func (p *indexProgress) end() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

// indexResult is the result of `index`.
type indexResult struct {
	Commit string `json:"commit"`
	Files  int    `json:"files"`
}

func indexCommand(a *app) *cobra.Command {
	var source tools.Options
	command := &cobra.Command{
		Use:     "index",
		Short:   "Build the indexes of code, definitions and history ahead of their first use",
		Example: "  code-researcher index --repo ~/linux --commit v6.1",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.index(command.Context(), source) },
	}
	addSourceFlags(command.Flags(), &source)
	a.addJSON(command)
	return command
}

func (a *app) index(ctx context.Context, source tools.Options) error {
	repo, err := git.Open(ctx, source.Repo)
	if err != nil {
		return err
	}
	source.Repo = repo.Dir
	source.Commit, err = repo.Resolve(ctx, source.Commit)
	if err != nil {
		return err
	}
	progress, err := a.useIndexes(&source)
	if err != nil {
		return err
	}
	defer progress.end()
	searcher, err := tools.Open(ctx, source)
	if err != nil {
		return err
	}
	defer searcher.Close()
	if err := searcher.Index(ctx); err != nil {
		return fmt.Errorf("indexing history: %w", err)
	}
	result := indexResult{Commit: source.Commit, Files: len(searcher.Files())}
	return printResult(a, result, func() {
		a.print(plain, "Indexed %.12s: %s and their history, in %s",
			result.Commit, text.Count(result.Files, "file"), source.IndexDir)
	})
}
