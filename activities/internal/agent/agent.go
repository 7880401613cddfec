// Package agent is the researcher. It briefs a model on a crash, carries out the model's actions, and turns
// its replies into patches, counterexamples and grades.
//
// Each exported method is one step, and is safe to run twice. The Trajectory workflow decides their order.
package agent

import (
	"context"

	"github.com/code-researcher/code-researcher/activities/internal/prompts"
	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/memory"
	"github.com/code-researcher/code-researcher/tools"
)

// Agent does one step of a trajectory, and records it.
type Agent struct {
	*work.Run
	switches config.Switches
}

// New returns the agent of an opened run.
func New(run *work.Run) *Agent {
	switches := run.Settings.Switches()
	switches.Run = switches.Run && run.Case.HasReproducer()
	return &Agent{Run: run, switches: switches}
}

// Turn is one model call of a trajectory.
type Turn struct {
	work.Task
	// Call counts the trajectory's model calls from 1.
	Call      int       `json:"call"`
	Knowledge Knowledge `json:"knowledge"`
}

// Knowledge is a memory, and the results of searches that have yet to be added to it.
type Knowledge = runs.Knowledge

// loadMemory loads a memory and adds the waiting results to it.
func (a *Agent) loadMemory(ctx context.Context, knowledge Knowledge) (*memory.Memory, error) {
	mem, err := store.Load[memory.Memory](ctx, a.Blobs, knowledge.Memory)
	if err != nil {
		return nil, err
	}
	var waiting []newEntry
	for _, ref := range knowledge.Results {
		entries, err := store.Load[[]newEntry](ctx, a.Blobs, ref)
		if err != nil {
			return nil, err
		}
		waiting = append(waiting, entries...)
	}
	share(waiting, a.resultBytes())
	for _, entry := range waiting {
		mem.Add(entry.Action, entry.Result, entry.Definition)
	}
	return &mem, nil
}

// resultBytes returns what the results of one reply may come to, or zero if there is no limit.
func (a *Agent) resultBytes() int {
	if !a.switches.ShareResults {
		return 0
	}
	return a.Settings.ResultBytes
}

// instructions is what the system prompts depend on. The project's name is not among it, since that may
// come from a folder that is named after the bug.
type instructions struct {
	config.Switches
	Actions                           []string
	MaxCalls, MaxActions, ResultBytes int
	// Tests means that a patch is to bring a regression test. A kernel's could not be proved, since its guest
	// lacks the tree.
	Kernel, Tests bool
	// TakesInput means that a counterexample can be given to the case's reproducer.
	TakesInput bool
}

func (a *Agent) instructions() instructions {
	isKernel := a.Case.Kernel != nil
	return instructions{
		Switches: a.switches, Actions: prompts.Actions(a.Settings),
		MaxCalls: a.Settings.MaxCalls, MaxActions: maxActions, ResultBytes: a.resultBytes(),
		Kernel: isKernel, Tests: a.Case.Test != "" && a.switches.ExtraChecks && !isKernel,
		TakesInput: isKernel || len(a.Case.Input) > 0,
	}
}

// researchPrompt returns the system prompt of the researcher's conversation.
func (a *Agent) researchPrompt() string {
	if a.switches.OneConversation {
		return prompts.Render("author.md", a.instructions())
	}
	return prompts.Render("analysis.md", a.instructions())
}

func (a *Agent) searcher(ctx context.Context) (_ *tools.Searcher, release func(), _ error) {
	return a.Searcher(ctx, a.Case, a.Ledger)
}

// ownFrames returns the frames of a report that are in the repository's own code, innermost first.
func ownFrames(report crash.Report) []crash.Frame {
	var frames []crash.Frame
	for _, stack := range report.Stacks {
		for _, frame := range stack.Frames {
			if frame.InRepo && !frame.Runtime {
				frames = append(frames, frame)
			}
		}
	}
	return frames
}
