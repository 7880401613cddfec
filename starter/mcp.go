package starter

import (
	"cmp"
	"context"
	"sync"

	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/starter/internal/challenge"
	"github.com/code-researcher/code-researcher/starter/internal/mcpserver"
)

func mcpCommand(a *app) *cobra.Command {
	server := mcpserver.Server{Version: version()}
	var settings config.Settings
	command := &cobra.Command{
		Use:   "mcp [CASE]",
		Short: "Serve the searches, experiments, validate and the runs to a coding agent",
		Long: "Serve the searches, triage, experiments, validate, the runs and the backlog to a coding agent,\n" +
			"by the Model Context Protocol on standard input and output.\n\n" +
			"Experiments and validate use CASE, which is read once, at the start. " +
			"The agent cannot change its commands.",
		Example:     "  code-researcher mcp --repo ~/linux\n  code-researcher mcp case.yaml",
		Args:        cobra.MaximumNArgs(1),
		Annotations: map[string]string{modelIsOptional: "yes"},
		RunE: func(command *cobra.Command, args []string) error {
			if isTerminal(a.stdout) {
				a.say("Waiting for an MCP client on standard input. A coding agent is meant to start this command.")
			}
			stdio, err := mcpserver.TakeStdio()
			if err != nil {
				return err
			}
			if err := settings.Check(); err != nil {
				return err
			}
			server.Settings = settings.Checking
			if err := a.configureMCP(command.Context(), &server, args); err != nil {
				return err
			}
			server.ChallengeSettings = sync.OnceValues(func() (config.Settings, error) {
				err := config.ApplyModelProfile(command.Flags())
				return settings, err
			})
			return server.Serve(command.Context(), stdio)
		},
	}
	command.Flags().SortFlags = false
	command.Flags().StringVar(&server.Repo, "repo", "",
		"a folder of the git repository to search (default the case's, or the current folder)")
	command.Flags().BoolVar(&server.AnyCase, "any-case", false,
		"let the agent name any case file, whose commands may read your files and use the network")
	challenge.AddFlags(&settings, command.Flags())
	return command
}

// configureMCP gives the server its state folder, its case and its repository.
func (a *app) configureMCP(ctx context.Context, server *mcpserver.Server, args []string) error {
	if len(args) == 0 {
		if err := a.openState(); err != nil {
			return err
		}
		server.State = a.state()
		server.Repo = cmp.Or(server.Repo, ".")
		return nil
	}
	pinned, err := a.pinCase(ctx, args[0], config.Case{})
	if err != nil {
		return err
	}
	server.State = a.state()
	server.Case = &pinned
	if server.Repo != "" {
		return nil
	}
	repo, err := a.state().Repository(ctx, pinned)
	if err != nil {
		return err
	}
	server.Repo = repo.Dir
	server.Commit = pinned.Commit
	return nil
}
