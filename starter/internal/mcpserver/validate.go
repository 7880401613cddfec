package mcpserver

import (
	"context"
	"path/filepath"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/starter/internal/challenge"
	"github.com/code-researcher/code-researcher/validator"
	"github.com/code-researcher/code-researcher/worker"
)

var caseProperty = property{
	Type: "string",
	Description: "the path of a case file, if the server was started with --any-case; " +
		"by default the case that it was started with",
}

type validateInput struct {
	Patch     string `json:"patch"`
	Case      string `json:"case"`
	Challenge bool   `json:"challenge"`
}

func (s *Server) addValidate(server *mcp.Server) {
	mcp.AddTool(server, &mcp.Tool{
		Name: "validate",
		Description: "Judge a patch against the crash: build it in a private copy, rerun the reproducer " +
			`and the tests, and look for cheats. Only the verdict "accepted" is a pass. ` +
			"The checkout is not modified. The first call makes a full build, which may take minutes.",
		InputSchema: objectSchema(map[string]property{
			"patch": {Type: "string", Description: "a unified diff against the case's commit; " +
				"without it, all changes to the checkout's tracked files since that commit"},
			"case": caseProperty,
			"challenge": {Type: "boolean", Description: "also have a second model try to break the patch, " +
				"and replay its counterexamples; this takes minutes, and the user pays for its tokens"},
		}),
		OutputSchema: outputSchema[challenge.Result](),
		Annotations: &mcp.ToolAnnotations{
			DestructiveHint: new(s.Settings.NoSandbox),
			OpenWorldHint:   new(s.AnyCase || s.Settings.NoSandbox),
		},
	}, s.validate)
}

func (s *Server) validate(
	ctx context.Context, request *mcp.CallToolRequest, in validateInput,
) (*mcp.CallToolResult, challenge.Result, error) {
	p, stop := startProgress(ctx, request)
	defer stop()
	pinned, err := s.chooseCase(ctx, in.Case)
	if err != nil {
		return nil, challenge.Result{}, err
	}
	diff, err := s.diff(ctx, pinned, in.Patch)
	if err != nil {
		return nil, challenge.Result{}, err
	}
	if in.Challenge {
		result, err := s.challenge(ctx, pinned, diff, func(line string) { p.report(ctx, line) })
		return nil, result, err
	}
	result, err := validator.Validate(ctx, s.State, validator.Request{
		Case:     pinned,
		Patch:    diff,
		Settings: s.Settings,
		Progress: func(line string) { p.report(ctx, line) },
	})
	return nil, challenge.Result{Result: result}, err
}

func (s *Server) challenge(
	ctx context.Context, pinned config.Pinned, diff []byte, report func(line string),
) (challenge.Result, error) {
	settings, err := s.ChallengeSettings()
	if err != nil {
		return challenge.Result{}, err
	}
	job, err := challenge.Job(ctx, s.State, pinned, diff, settings)
	if err != nil {
		return challenge.Result{}, err
	}
	client := worker.NewClient(s.State, worker.Options{
		OnStep: func(_ worker.Run, step worker.Step) { report(step.Summary) },
	})
	defer client.Close()
	run, err := client.Start(ctx, job, worker.StartOptions{})
	if err != nil {
		return challenge.Result{}, err
	}
	result, err := client.Wait(ctx, run)
	if err != nil {
		return challenge.Result{}, err
	}
	return challenge.Read(result)
}

// chooseCase returns the server's own case if path is empty, or else the one at path if the agent may name one.
func (s *Server) chooseCase(ctx context.Context, path string) (config.Pinned, error) {
	switch {
	case path == "" && s.Case != nil:
		return *s.Case, nil
	case path == "" && s.AnyCase:
		return config.Pinned{}, fault.Setup("the server has no case of its own; " +
			"give the path of a case file as `case`")
	case s.Case == nil && !s.AnyCase:
		return config.Pinned{}, fault.Setup("the server has no case; " +
			"ask the user to start it as `code-researcher mcp CASE`, or with --any-case")
	case !s.AnyCase:
		return config.Pinned{}, fault.Setup("only the server's own case may be run; " +
			"leave `case` out, or ask the user to start the server with --any-case")
	}
	return s.State.LoadCase(ctx, path, config.Case{})
}

// diff returns the patch that was sent, or else what the agent has changed in the checkout.
func (s *Server) diff(ctx context.Context, pinned config.Pinned, sent string) ([]byte, error) {
	if sent != "" {
		return patch.Clean("the patch", []byte(sent))
	}
	if !filepath.IsAbs(pinned.Repo) {
		return nil, fault.Setup("the case's repository is a URL, so it has no checkout; give the diff as `patch`")
	}
	repo, err := s.State.Repository(ctx, pinned)
	if err != nil {
		return nil, err
	}
	// Unlike `git diff`, this neither rewrites the index nor starts the user's diff programs.
	changes, err := repo.Output(ctx, "diff-index", "--patch", "--ignore-submodules", pinned.Commit, "--")
	if err != nil {
		return nil, err
	}
	if len(changes) == 0 {
		return nil, fault.Setup("no tracked file differs from commit %.12s; "+
			"edit the checkout, or give a diff as `patch`", pinned.Commit)
	}
	return patch.Clean("the checkout's diff", changes)
}
