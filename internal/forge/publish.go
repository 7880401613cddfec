// Package forge pushes a run's accepted patch to GitHub or GitLab, and keeps one draft request open for it.
// Tokens come from the environment at each call, and are in no type that this package exports or stores.
package forge

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// branchPrefix begins the name of every branch that is pushed.
const branchPrefix = "code-researcher/"

// Run is a run to publish, with what its job says of it.
type Run struct {
	Ledger runs.Ledger
	Repo   *git.Repo
	// Origin is the case's `repo`. If it is an address, it is the default remote.
	Origin string
	// Series names the branch, so the runs of one series share a request. It must be fit for a branch's name and
	// for a key, as a run's id is. The default is the run's own id.
	Series string
	// Version and Remark are a revision's number, and the reviewer's remark that it answers.
	Version int
	Remark  string
}

// Action is what Publish did to a request.
type Action string

// The actions.
const (
	Opened    Action = "opened"
	Updated   Action = "updated"
	Unchanged Action = "unchanged"
)

// Publication is what was sent, or in a dry run what would be. A dry run without a token has no action.
type Publication struct {
	Run    string `json:"run"`
	DryRun bool   `json:"dry_run,omitempty"`
	Action Action `json:"action,omitempty"`
	Forge  Kind   `json:"forge"`
	// Project gets the request, and PushedTo the branch.
	Project  string `json:"project"`
	PushedTo string `json:"pushed_to"`
	Base     string `json:"base,omitempty"`
	Branch   string `json:"branch"`
	Commit   string `json:"commit"`
	Number   int64  `json:"number,omitempty"`
	URL      string `json:"url,omitempty"`
	Title    string `json:"title"`
	Body     string `json:"body"`
	// Message is the commit's.
	Message  string   `json:"message"`
	Warnings []string `json:"warnings,omitempty"`
}

// Publish pushes a run's accepted patch and opens a draft request, or updates the request of the run's series.
// It is safe to repeat, also after a failure. Errors are marked as package fault has it.
func Publish(ctx context.Context, run Run, options Options) (Publication, error) {
	return publish(ctx, run, options, os.Getenv)
}

// publisher holds what the steps of one call share.
type publisher struct {
	run     Run
	result  runs.Result
	options Options
	route   route
	clone   *clone
	record  record
	out     Publication
}

func publish(ctx context.Context, run Run, options Options, getenv func(string) string) (Publication, error) {
	run.Series = cmp.Or(run.Series, run.Ledger.ID)
	p := &publisher{run: run}
	if err := p.prepare(ctx, options, getenv); err != nil {
		return Publication{}, err
	}
	clone, remove, err := newClone(ctx, run.Repo, p.route.api)
	if err != nil {
		return Publication{}, err
	}
	defer remove()
	p.clone = clone
	if err := p.compose(ctx); err != nil {
		return Publication{}, err
	}
	if p.route.api.token == "" {
		p.warn("%s is not set, so the forge was not asked and nothing was checked", p.route.api.tokenVariable)
		return p.out, nil
	}
	if err := p.deliver(ctx); err != nil {
		return Publication{}, err
	}
	return p.out, nil
}

// prepare finds what is to go where, without the network.
func (p *publisher) prepare(ctx context.Context, options Options, getenv func(string) string) (err error) {
	if err := options.Check(); err != nil {
		return err
	}
	if p.result, err = acceptedResult(ctx, p.run.Ledger); err != nil {
		return err
	}
	records, err := readRecords(ctx, p.run)
	if err != nil {
		return err
	}
	p.options = options.orAsBefore(records)
	if p.route, err = findRoute(ctx, p.run, p.options, getenv); err != nil {
		return err
	}
	if api := p.route.api; api.token == "" && !options.DryRun {
		return fault.Setup("there is no token for %s; set %s to one with %s",
			api.url.Host, api.tokenVariable, api.kind.rights())
	}
	return nil
}

func acceptedResult(ctx context.Context, ledger runs.Ledger) (runs.Result, error) {
	result, err := ledger.Result(ctx)
	if err != nil {
		return runs.Result{}, err
	}
	if result == nil {
		return runs.Result{}, whyUnfinished(ctx, ledger)
	}
	if result.Outcome != runs.OutcomeAccepted {
		return runs.Result{}, fault.Setup("the run %s has no accepted patch to publish: its outcome is %s; "+
			"`code-researcher show %[1]s` says why", ledger.ID, result.Outcome)
	}
	if result.Mail == "" {
		return runs.Result{}, fault.Setup("the run %s only judged a patch that it was given; "+
			"push that patch yourself", ledger.ID)
	}
	return *result, nil
}

func whyUnfinished(ctx context.Context, ledger runs.Ledger) error {
	soFar, err := ledger.Paused(ctx)
	if err != nil {
		return err
	}
	state := "has not ended"
	if soFar != nil {
		state = "is paused"
	}
	return fault.Setup("the run %s %s, so its patch may still change; finish it with `code-researcher resume %[1]s`, "+
		"or end it with `code-researcher cancel %[1]s`", ledger.ID, state)
}

// compose makes the commit, and the request's title and body.
func (p *publisher) compose(ctx context.Context) error {
	mail, err := p.run.Ledger.Blobs.Get(ctx, p.result.Mail)
	if err != nil {
		return err
	}
	commit, message, err := p.clone.commit(ctx, p.result.Commit, mail)
	if err != nil {
		return err
	}
	body, err := describe(ctx, p.run, p.result, p.options.Closes)
	if err != nil {
		return err
	}
	title, _, _ := strings.Cut(message, "\n")
	p.out = Publication{
		Run: p.run.Ledger.ID, DryRun: p.options.DryRun, Forge: p.route.api.kind,
		Project: p.route.target, PushedTo: p.route.source, Base: p.options.Base, Branch: branchPrefix + p.run.Series,
		Commit: commit, Message: message, Title: title, Body: body,
	}
	return nil
}

// deliver makes every check before its first write.
func (p *publisher) deliver(ctx context.Context) error {
	client, err := p.route.api.connect()
	if err != nil {
		return err
	}
	place, err := p.findPlace(ctx, client)
	if err != nil {
		return err
	}
	if err := p.checkDisclosure(ctx, place); err != nil {
		return err
	}
	existing, err := p.findRequest(ctx, client, place)
	if err != nil {
		return err
	}
	if err := p.checkBase(ctx, place, existing); err != nil {
		return err
	}
	tip, err := p.ownTip(ctx, place)
	if err != nil {
		return err
	}
	p.out.Action = p.actionFor(existing, tip)
	if p.options.DryRun {
		return nil
	}
	// The commit is recorded first, so that it is known as ours even if the process dies during the push.
	if err := p.recordCommit(ctx, place); err != nil {
		return err
	}
	if tip != p.out.Commit {
		if err := p.clone.push(ctx, place.source, place.branch, p.out.Commit, tip); err != nil {
			return err
		}
	}
	if err := p.send(ctx, client, place, existing); err != nil {
		return fmt.Errorf("the branch %s is in %s, but its request could not be %s: %w",
			place.branch, place.source.path, p.out.Action, err)
	}
	return p.recordRequest(ctx, place)
}

func (p *publisher) actionFor(existing *request, tip string) Action {
	switch {
	case existing == nil:
		return Opened
	case tip == p.out.Commit && existing.title == p.out.Title && strings.TrimSpace(existing.body) == p.out.Body:
		return Unchanged
	}
	return Updated
}

// send opens or updates the request.
func (p *publisher) send(ctx context.Context, client client, at place, existing *request) error {
	wanted := request{title: p.out.Title, body: p.out.Body, base: p.out.Base}
	switch p.out.Action {
	case Opened:
		opened, err := client.open(ctx, at, wanted)
		p.out.Number = opened.number
		p.out.URL = opened.url
		return err
	case Updated:
		wanted.number = existing.number
		wanted.draft = existing.draft
		return client.update(ctx, at, wanted)
	}
	return nil
}

func (p *publisher) warn(format string, args ...any) {
	p.out.Warnings = append(p.out.Warnings, fmt.Sprintf(format, args...))
}
