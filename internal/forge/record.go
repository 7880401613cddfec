package forge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/code-researcher/code-researcher/internal/store"
)

// record is what the store keeps of a series in one project, as publications/SERIES/PROJECT.json.
// It is not among a run's records, since it must outlive the first run of its series.
type record struct {
	Options Options `json:"options"`
	// Source is the forge's id of the repository that has the branch.
	Source int64 `json:"source"`
	// Commits are all that the series has pushed or tried to push. Only they may be replaced.
	Commits []string `json:"commits"`
	// Run is the latest run to be published, and Started is when it began.
	Run     string    `json:"run"`
	Started time.Time `json:"started"`
	// URL is the request's page, once there is one.
	URL   string    `json:"url,omitempty"`
	Saved time.Time `json:"saved"`
}

func recordFolder(run Run) string { return "publications/" + run.Series + "/" }

// recordKey goes by the project's id, which outlasts a change of its name.
func (p *publisher) recordKey(at place) string {
	forge := store.Hash([]byte(p.route.api.url.Host))
	return fmt.Sprintf("%s%.12s-%d.json", recordFolder(p.run), forge, at.target.id)
}

// readRecords returns the records of a run's series, newest first.
func readRecords(ctx context.Context, run Run) ([]record, error) {
	records, err := store.ReadFolder[record](ctx, run.Ledger.Blobs, recordFolder(run), nil)
	slices.SortFunc(records, func(a, b record) int { return b.Saved.Compare(a.Saved) })
	return records, err
}

// RequestOf returns the page of the request that a run's series was last published to, if there is one.
func RequestOf(ctx context.Context, run Run) (string, error) {
	run.Series = cmp.Or(run.Series, run.Ledger.ID)
	records, err := readRecords(ctx, run)
	if len(records) == 0 {
		return "", err
	}
	return records[0].URL, err
}

// recordCommit records where the series goes, and that the commit is its own.
func (p *publisher) recordCommit(ctx context.Context, at place) error {
	p.record.Options = p.options
	p.record.Source = at.source.id
	if !slices.Contains(p.record.Commits, p.out.Commit) {
		p.record.Commits = append(p.record.Commits, p.out.Commit)
	}
	return p.writeRecord(ctx, at)
}

// recordRequest records that the request now holds this run's patch.
func (p *publisher) recordRequest(ctx context.Context, at place) error {
	p.record.Run = p.run.Ledger.ID
	p.record.Started = p.result.Started
	p.record.URL = p.out.URL
	return p.writeRecord(ctx, at)
}

func (p *publisher) writeRecord(ctx context.Context, at place) error {
	p.record.Saved = time.Now()
	return store.Write(ctx, p.run.Ledger.Blobs, p.recordKey(at), p.record)
}
