package mcpserver

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/worker"
)

const (
	maxPatchText = 24 << 10
	maxSummary   = 400
)

var runProperty = property{Type: "string", Description: "a run's id, or any part that only one id has"}

// runSummary is a run as list_runs gives it.
type runSummary struct {
	Run     string    `json:"run"`
	Project string    `json:"project"`
	Commit  string    `json:"commit"`
	Started time.Time `json:"started"`
	// State is the outcome, once there is one.
	State    string       `json:"state"`
	Title    string       `json:"title,omitempty"`
	Severity crash.Rating `json:"severity,omitzero"`
	Summary  string       `json:"summary,omitempty"`
	// Out is the folder that has the whole result, and the patch's exact bytes.
	Out string `json:"out"`
}

// runDetails is a run as show_run gives it.
type runDetails struct {
	runSummary
	// Patch is the mail that the run hands back. PatchCut says that it is too long to be given whole.
	Patch    string `json:"patch,omitempty"`
	PatchCut bool   `json:"patch_cut,omitempty"`
	// Result has only the best of the candidates, which CandidatesTried counts, and no trajectories.
	Result          *runs.Result `json:"result,omitempty"`
	CandidatesTried int          `json:"candidates_tried"`
}

type listRunsInput struct {
	pageInput
	Project string `json:"project"`
	State   string `json:"state"`
}

type showRunInput struct {
	Run string `json:"run"`
}

type listStepsInput struct {
	pageInput
	Run        string `json:"run"`
	Trajectory int    `json:"trajectory"`
}

func (s *Server) addRuns(server *mcp.Server) {
	mcp.AddTool(server, recordTool("list_runs", "List the user's runs of code-researcher, newest first.",
		pagedSchema(map[string]property{
			"project": {Type: "string", Description: "only the runs of this project"},
			"state":   {Type: "string", Description: "only runs in this state, such as accepted, no-patch or paused"},
		})), s.listRuns)
	mcp.AddTool(server, recordTool("show_run",
		"Show a run's result: the cause that it found, its patch, and the checks and concerns of its best candidate.",
		objectSchema(map[string]property{"run": runProperty}, "run")), s.showRun)
	mcp.AddTool(server, recordTool("list_steps",
		"List a run's steps in order: its builds, the model's reasoning, its searches and its experiments.",
		pagedSchema(map[string]property{
			"run":        runProperty,
			"trajectory": {Type: "integer", Description: "only the steps of this attempt, counted from 1"},
		}, "run")), s.listSteps)
}

func summarize(status worker.Status) runSummary {
	run := status.Run
	summary := runSummary{
		Run: run.ID, Project: run.Project, Commit: run.Commit, Started: run.Started, State: string(status.State),
		Out: run.Out,
	}
	if status.Result != nil {
		summary.State = string(status.Result.Outcome)
	}
	if result := cmp.Or(status.Result, status.Paused); result != nil {
		summary.Title = result.Title
		summary.Severity = result.Baseline.Severity
		summary.Summary = text.Line(result.Summary, maxSummary)
	}
	return summary
}

func (s *Server) listRuns(
	ctx context.Context, _ *mcp.CallToolRequest, in listRunsInput,
) (*mcp.CallToolResult, page[runSummary], error) {
	client := worker.NewClient(s.State, worker.Options{})
	defer client.Close()
	all, err := client.Runs(ctx)
	if err != nil {
		return nil, page[runSummary]{}, err
	}
	var chosen []runSummary
	for _, status := range all {
		run := summarize(status)
		if (in.Project == "" || in.Project == run.Project) && (in.State == "" || in.State == run.State) {
			chosen = append(chosen, run)
		}
	}
	result, err := pageOf(chosen, in.pageInput)
	return nil, result, err
}

func (s *Server) showRun(
	ctx context.Context, _ *mcp.CallToolRequest, in showRunInput,
) (*mcp.CallToolResult, runDetails, error) {
	ledger, err := runs.Find(ctx, s.State.Blobs, in.Run)
	if err != nil {
		return nil, runDetails{}, err
	}
	client := worker.NewClient(s.State, worker.Options{})
	defer client.Close()
	status, err := client.Status(ctx, ledger.ID)
	if err != nil {
		return nil, runDetails{}, err
	}
	details := runDetails{runSummary: summarize(status), Result: cmp.Or(status.Result, status.Paused)}
	if details.Result == nil {
		return nil, details, nil
	}
	mail, err := s.State.Blobs.Get(ctx, details.Result.Mail)
	if err != nil {
		return nil, runDetails{}, err
	}
	whole := text.Decode(mail)
	details.Patch = text.Clip(whole, maxPatchText)
	details.PatchCut = details.Patch != whole
	details.CandidatesTried = len(details.Result.Candidates)
	shorten(details.Result)
	return nil, details, nil
}

// shorten leaves out the parts of a result that grow with the length of the run, and a diff that the mail repeats.
func shorten(result *runs.Result) {
	result.Trajectories = nil
	if len(result.Candidates) == 0 {
		return
	}
	result.Candidates = result.Candidates[:1]
	best := &result.Candidates[0]
	best.Diff = text.Ends(best.Diff, maxPatchText)
	if result.Mail != "" {
		best.Diff = ""
	}
}

func (s *Server) listSteps(
	ctx context.Context, _ *mcp.CallToolRequest, in listStepsInput,
) (*mcp.CallToolResult, page[runs.Step], error) {
	ledger, err := runs.Find(ctx, s.State.Blobs, in.Run)
	if err != nil {
		return nil, page[runs.Step]{}, err
	}
	steps, err := ledger.Steps(ctx, nil)
	if err != nil {
		return nil, page[runs.Step]{}, err
	}
	if in.Trajectory != 0 {
		steps = slices.DeleteFunc(steps, func(step runs.Step) bool { return step.Trajectory != in.Trajectory })
	}
	result, err := pageOf(steps, in.pageInput)
	return nil, result, err
}
