package nightly

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/forge"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/syzbot"
)

// replyAllowance is the longest reply that a night's limits allow for, where no cap is set.
const replyAllowance = 8000

// Plan is all that a night is asked to do. Its paths are absolute, on the host that made it.
type Plan struct {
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
	// Publish, if set, says where each new patch gets a draft request.
	Publish *forge.Options `json:"publish,omitempty"`
	// At and Zone say when a schedule runs.
	At   string `json:"at,omitempty"`
	Zone string `json:"time_zone,omitempty"`
}

// UnmarshalJSON gives their defaults to the settings that a stored night or schedule may be too old to have.
func (p *Plan) UnmarshalJSON(stored []byte) error {
	type plain Plan
	defaults := config.Defaults()
	p.Settings.FuzzTime = defaults.FuzzTime
	p.Settings.MinimiseTime = defaults.MinimiseTime
	p.Settings.BisectTime = defaults.BisectTime
	p.Settings.ResultBytes = defaults.ResultBytes
	p.Settings.ChallengeCalls = defaults.ChallengeCalls
	return json.Unmarshal(stored, (*plain)(p))
}

// Appetite returns the most that one of the plan's runs may take.
func (p Plan) Appetite() backlog.RunLimit {
	s := p.Settings
	// A provider's count of a prompt may be well above our own.
	call := model.Usage{Prompt: s.ContextTokens * 3 / 2, Completion: cmp.Or(s.MaxOutputTokens, replyAllowance)}
	return backlog.RunLimit{
		Budget: backlog.Amount{Tokens: s.MaxTokens, Cost: s.MaxCost},
		Round:  backlog.Amount{Tokens: call.Tokens(), Cost: s.Cost(call)}.Times(s.Trajectories),
	}
}

// backlogKey stands for what is repaired, and not for the plan's name or sources.
// So a crash is worked on once, however it is found.
func (p Plan) backlogKey() string {
	t := p.Template
	return backlog.Fingerprint(fmt.Appendf(nil, "%q", []string{t.File, t.Keys.Repo, t.Keys.Reproduce, p.Onto}))
}
