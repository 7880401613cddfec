package starter

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/tools"
)

func searchCommand(a *app) *cobra.Command {
	var source tools.Options
	var query tools.Query
	command := &cobra.Command{
		Use:   "search definition|code|commits PATTERN",
		Short: "Search a repository with the model's own tools",
		Long: `Search a repository at one commit, with the model's own tools.

  definition   whole C and C++ definitions of a name
  code         lines that match a regular expression (RE2)
  commits      commits whose message or changed lines match one

Indexes are built on first use. Put -- before a pattern that starts with a dash.`,
		Example: `  code-researcher search definition 'struct inode' --repo ~/linux
  code-researcher search code 'kfree\(.*->name' --repo ~/linux --path fs/
  code-researcher search commits '(?i)double free' --limit 20 --json`,
		Args:      cobra.ExactArgs(2),
		ValidArgs: []string{"definition", "code", "commits"},
		RunE: func(command *cobra.Command, args []string) error {
			query.Kind = args[0]
			query.Pattern = args[1]
			return a.search(command.Context(), source, query)
		},
	}
	addSourceFlags(command.Flags(), &source)
	command.Flags().IntVar(&query.Limit, "limit", 5, "how many results to show")
	command.Flags().StringVar(&query.Path, "path", "",
		"only paths that start with this; for a definition, only this file")
	a.addJSON(command)
	return command
}

// maxSearchLimit keeps sums of limits from overflowing. No reader wants more.
const maxSearchLimit = 1_000_000

func (a *app) search(ctx context.Context, source tools.Options, query tools.Query) error {
	if query.Limit < 1 || query.Limit > maxSearchLimit {
		return fault.Setup("--limit is %d; give a number from 1 to %d", query.Limit, maxSearchLimit)
	}
	progress, err := a.useIndexes(&source)
	if err != nil {
		return err
	}
	found, err := tools.Search(ctx, source, query)
	progress.end()
	if err != nil {
		return err
	}
	return printResult(a, found, func() { a.print(plain, "%s", found.Prose()) })
}
