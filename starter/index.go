package starter

import (
	"context"
	"fmt"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/tools"
)

// source is the flags that say what to search.
type source struct{ repo, commit string }

func (s *source) addFlags(command *cobra.Command) {
	command.Flags().StringVar(&s.repo, "repo", ".", "a folder of the git repository")
	command.Flags().StringVar(&s.commit, "commit", "HEAD", "the commit to read; uncommitted changes are never seen")
}

// withSearcher opens a source, showing progress for whatever must be indexed, and runs use.
func (a *app) withSearcher(ctx context.Context, from source, use func(s *tools.Searcher, commit string) error) error {
	repo, err := git.Open(ctx, from.repo)
	if err != nil {
		return err
	}
	commit, err := repo.Resolve(ctx, from.commit)
	if err != nil {
		return err
	}
	if err := a.openState(); err != nil {
		return err
	}
	progress := &indexProgress{app: a}
	defer progress.end()
	s, err := tools.Open(ctx, tools.Options{Repo: repo.Dir, Commit: commit, IndexDir: a.state.Join(state.Indexes), Progress: progress.show})
	if err != nil {
		return err
	}
	defer s.Close()
	return use(s, commit)
}

// indexProgress shows a bar for each index on a terminal, and elsewhere one line.
type indexProgress struct {
	app  *app
	what string
	bar  *progressbar.ProgressBar
}

func (p *indexProgress) show(what string, done, total int) {
	if what != p.what {
		p.end()
		p.what = what
		unit := "file"
		if what == "history" {
			unit = "commit"
		}
		p.app.say("Indexing %s: %s", what, text.Count(total, unit))
		p.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(p.app.stderr),
			progressbar.OptionSetVisibility(isTerminal(p.app.stderr)), progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionShowCount(), progressbar.OptionClearOnFinish())
	}
	_ = p.bar.Set(done) // a bar that cannot be drawn stops nothing
}

func (p *indexProgress) end() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

// indexed is the result of index.
type indexed struct {
	Commit string `json:"commit"`
	Files  int    `json:"files"`
}

func indexCommand(a *app) *cobra.Command {
	var from source
	command := &cobra.Command{
		Use:     "index",
		Short:   "Build the indexes of code, definitions and history ahead of their first use",
		Example: "  code-researcher index --repo ~/linux --commit v6.1",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.withSearcher(command.Context(), from, func(s *tools.Searcher, commit string) error {
				if err := s.Index(command.Context()); err != nil {
					return fmt.Errorf("indexing history: %w", err)
				}
				result := indexed{Commit: commit, Files: len(s.Files())}
				return printResult(a, result, func() {
					a.print(plain, "Indexed %.12s: %s and their history, in %s", commit, text.Count(result.Files, "file"), a.state.Join(state.Indexes))
				})
			})
		},
	}
	from.addFlags(command)
	a.addJSON(command)
	return command
}
