package mcpserver

import (
	"context"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/validator"
)

type experimentInput struct {
	Script string `json:"script"`
	Patch  string `json:"patch"`
	Edits  bool   `json:"edits"`
	Case   string `json:"case"`
}

type experimentResult struct {
	// Output is what the script printed and how it ended, or why the patch gave no build. The validator bounds it.
	Output string `json:"output"`
}

func (s *Server) addExperiment(server *mcp.Server) {
	mcp.AddTool(server, &mcp.Tool{
		Name: "run_experiment",
		Description: "Run a script on a throwaway copy of the case's build, in a sandbox with no network or .git. " +
			"Use it for your own inputs, gdb or prints. Nothing is kept from one call to the next, and it judges " +
			"no patch. The first call makes a full build, which may take minutes.",
		InputSchema: objectSchema(map[string]property{
			"script": {Type: "string", Description: "run by sh at the root of the sources, with $INPUT and " +
				"$CASE_DIR; for a kernel, a C program that runs as root in a guest, or nothing for the reproducer"},
			"patch": {Type: "string", Description: "a unified diff against the case's commit, which is built " +
				"first; by default the build is the unpatched one"},
			"edits": {Type: "boolean", Description: "take the changes to the checkout's tracked files as the patch"},
			"case":  caseProperty,
		}, "script"),
		Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(s.AnyCase)},
	}, s.experiment)
}

func (s *Server) experiment(
	ctx context.Context, request *mcp.CallToolRequest, in experimentInput,
) (*mcp.CallToolResult, experimentResult, error) {
	p, stop := startProgress(ctx, request)
	defer stop()
	output, err := s.runExperiment(ctx, in, func(line string) { p.report(ctx, line) })
	if err != nil {
		return nil, experimentResult{}, err
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: output}}}, experimentResult{output}, nil
}

func (s *Server) runExperiment(ctx context.Context, in experimentInput, report func(line string)) (string, error) {
	if s.Settings.NoSandbox {
		return "", fault.Setup("scripts run only in the sandbox; ask the user to start the server without --no-sandbox")
	}
	pinned, err := s.chooseCase(ctx, in.Case)
	if err != nil {
		return "", err
	}
	experiment, err := s.readExperiment(ctx, pinned, in)
	if err != nil {
		return "", err
	}
	if err := sandbox.Check(ctx); err != nil {
		return "", err
	}
	v, err := validator.New(ctx, s.State.Dir, s.State.Blobs, pinned, s.Settings)
	if err != nil {
		return "", err
	}
	v.OnProgress(report)
	baseline, err := s.baseline(ctx, v, pinned)
	if err != nil {
		return "", err
	}
	if experiment.Patch != nil && pinned.HasReproducer() && !baseline.Reproduced() {
		return "", fault.Setup("a patch is built only once the crash has come without it; "+
			"leave the patch out to find out why it has not. %s", baseline.Summary)
	}
	return v.Run(ctx, baseline, experiment)
}

func (s *Server) readExperiment(
	ctx context.Context, pinned config.Pinned, in experimentInput,
) (experiment validator.Experiment, err error) {
	experiment.Script = in.Script
	switch {
	case !pinned.Builds():
		return experiment, fault.Setup("the case does not say how to build; ask the user to give it a `build` command")
	case pinned.Kernel == nil && strings.TrimSpace(in.Script) == "":
		return experiment, fault.Setup("the script is empty; give commands for sh")
	case in.Edits && in.Patch != "":
		return experiment, fault.Setup("both `patch` and `edits` are set; give one of them")
	case in.Edits || in.Patch != "":
		experiment.Patch, err = s.diff(ctx, pinned, in.Patch)
	}
	return experiment, err
}

// baseline reproduces a case's crash for its first experiment only, since that may take a kernel's boot.
func (s *Server) baseline(
	ctx context.Context, v *validator.Validator, pinned config.Pinned,
) (validator.Baseline, error) {
	key, err := store.Key(pinned)
	if err != nil {
		return validator.Baseline{}, err
	}
	if baseline, known := s.knownBaseline(key); known {
		return baseline, nil
	}
	baseline, err := v.Reproduce(ctx)
	if err == nil {
		s.rememberBaseline(key, baseline)
	}
	return baseline, err
}

func (s *Server) knownBaseline(key string) (validator.Baseline, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	baseline, known := s.baselines[key]
	return baseline, known
}

func (s *Server) rememberBaseline(key string, baseline validator.Baseline) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.baselines == nil {
		s.baselines = map[string]validator.Baseline{}
	}
	s.baselines[key] = baseline
}
