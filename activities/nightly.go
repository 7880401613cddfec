package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/syzbot"
)

// replyAllowance is the longest reply that a night's limits allow for, where no cap is set.
const replyAllowance = 8000

// NightPlan is all that a night is asked to do. Its paths are absolute, on the host that made it.
type NightPlan struct {
	Version   int             `json:"version"`
	Name      string          `json:"name"`
	Template  config.Template `json:"template"`
	Inputs    []string        `json:"inputs,omitempty"`
	Syzkaller []string        `json:"syzkaller,omitempty"`
	Syzbot    syzbot.Query    `json:"syzbot,omitzero"`
	Onto      string          `json:"onto,omitempty"`
	Settings  config.Settings `json:"settings"`
	Limits    backlog.Limits  `json:"limits"`
	Policy    backlog.Policy  `json:"policy"`
	// Out gets a folder for each night.
	Out string `json:"out"`
	// At and Zone say when a schedule runs.
	At   string `json:"at,omitempty"`
	Zone string `json:"time_zone,omitempty"`
}

// Appetite says what one of the plan's runs may take.
func (p NightPlan) Appetite() backlog.RunLimit {
	s := p.Settings
	// A provider's count of a prompt may be well above our own.
	call := model.Usage{Prompt: s.ContextTokens * 3 / 2, Completion: cmp.Or(s.MaxOutputTokens, replyAllowance)}
	return backlog.RunLimit{
		Budget: backlog.Amount{Tokens: s.MaxTokens, Cost: s.MaxCost},
		Round:  backlog.Amount{Tokens: call.Tokens(), Cost: s.Cost(call)}.Times(s.Trajectories),
	}
}

// backlog goes by what is repaired and not by the plan's name or sources, so that a crash is worked
// on once however it is come upon.
func (p NightPlan) backlog(dir state.Dir, blobs *store.Store) backlog.Backlog {
	t := p.Template
	target := fmt.Sprintf("%q", []string{t.File, t.Keys.Repo, t.Keys.Reproduce, p.Onto})
	return backlog.Backlog{State: dir, Blobs: blobs, Key: backlog.Fingerprint([]byte(target))}
}

// Night says whose work an activity is.
type Night struct {
	ID string `json:"night"`
	// Name is the plan's.
	Name     string    `json:"name"`
	Started  time.Time `json:"started"`
	Deadline time.Time `json:"deadline"`
	// Served means that the night is on the queues of `serve`, on the outside cluster if Cluster names one.
	Served  bool   `json:"served,omitempty"`
	Cluster string `json:"cluster,omitempty"`
}

// shift is one attempt at one of a night's activities.
type shift struct {
	*Activities
	NightPlan
	night   Night
	book    backlog.Records
	backlog backlog.Backlog
}

func (a *Activities) shift(n Night, plan NightPlan) *shift {
	return &shift{Activities: a, NightPlan: plan, night: n, book: backlog.Records{Blobs: a.blobs, ID: n.ID}, backlog: plan.backlog(a.state, a.blobs)}
}

// nightly is attempt for a night. A night keeps its own copy of the plan, whatever becomes of the schedule.
func nightly[T any](ctx context.Context, a *Activities, n Night, body func(context.Context, *shift) (T, error)) (T, error) {
	return attempt(ctx, a, Task{}, func(ctx context.Context, _ *work) (result T, err error) {
		plan, err := store.Once(ctx, a.blobs, backlog.Records{ID: n.ID}.Key("plan"), func() (NightPlan, error) {
			return store.Read[NightPlan](ctx, a.blobs, backlog.PlanKey(n.Name))
		})
		if errors.Is(err, fs.ErrNotExist) {
			return result, fault.Setup("this worker's store has no plan %q; use the store that `nightly add` used, or add it again", n.Name)
		} else if err := errors.Join(err, backlog.CheckVersion(plan.Version)); err != nil {
			return result, err
		}
		return body(ctx, a.shift(n, plan))
	})
}

// NightPreview is what a night would do now.
type NightPreview struct {
	backlog.Stock
	Estimate backlog.Estimate `json:"estimate"`
	Limits   backlog.Limits   `json:"limits"`
}

// PreviewNight groups and ranks a plan's backlog and estimates its cost, with no model and no workflow.
func PreviewNight(ctx context.Context, dir state.Dir, blobs *store.Store, plan NightPlan) (preview NightPreview, err error) {
	now := time.Now()
	s := (&Activities{state: dir, blobs: blobs}).shift(Night{Name: plan.Name, Started: now, Deadline: now.Add(plan.Limits.Time)}, plan)
	found, err := s.survey(ctx)
	if err == nil {
		err = s.group(ctx, &found)
	}
	if err != nil {
		return preview, err
	}
	if preview.Stock, err = s.rank(ctx, found); err != nil {
		return preview, err
	}
	entries, err := s.backlog.Entries(ctx)
	preview.Limits = plan.Limits
	preview.Estimate = plan.Limits.Estimate(plan.Appetite(), preview.Due, entries, guess(plan.Settings), plan.Settings.Cost)
	return preview, err
}

// guess is a run in which each trajectory makes all its calls of one round, with prompts at half their cap.
func guess(s config.Settings) model.Usage {
	const afterAnalysis, reply = 3, 1000
	calls := s.Trajectories * (s.MaxCalls + afterAnalysis)
	calls = max(1, min(calls, s.MaxTokens/(s.ContextTokens/2+reply)))
	return model.Usage{Calls: calls, Prompt: calls * s.ContextTokens / 2, Completion: calls * reply}
}
