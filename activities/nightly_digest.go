package activities

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// CloseInput is what the workflow knows at the end of a night. The store has the rest.
type CloseInput struct {
	Night
	Ending   backlog.Ending    `json:"ending"`
	Problems []backlog.Problem `json:"problems,omitempty"`
}

// CloseNight writes the digest, posts it to the webhook, and returns its summary.
func (a *Activities) CloseNight(ctx context.Context, in CloseInput) (string, error) {
	return nightly(ctx, a, in.Night, func(ctx context.Context, s *shift) (string, error) {
		digest, err := store.Once(ctx, s.blobs, s.book.Key("digest"), func() (backlog.Digest, error) { return s.close(ctx, in) })
		return digest.Summary, cmp.Or(err, store.Write(ctx, s.blobs, backlog.LastKey(s.Name), s.night.ID))
	})
}

func (s *shift) close(ctx context.Context, in CloseInput) (backlog.Digest, error) {
	digest := backlog.Digest{
		Night: in.ID, Name: s.Name, Started: in.Started, Ended: time.Now(), Ending: in.Ending, Problems: in.Problems,
		Limits: s.Limits, Page: filepath.Join(s.folder(), "digest.html"),
	}
	stock, err := store.ReadOrZero[backlog.Summary](ctx, s.blobs, s.book.Key("stock"))
	if err != nil {
		return digest, err
	}
	work, err := s.settleAll(ctx)
	if err != nil {
		return digest, err
	}
	digest.Fill(stock, work)
	if err := s.write(digest); err != nil {
		digest.Warnings, digest.Page = append(digest.Warnings, fmt.Sprintf("the digest could not be written: %v", err)), ""
	}
	hook := backlog.WebhookOf(s.state, s.Name)
	if err := hook.Post(ctx, digest); ctx.Err() != nil {
		return digest, ctx.Err()
	} else if err != nil {
		digest.Warnings = append(digest.Warnings, fmt.Sprintf("the webhook did not take the digest: %v", err))
		_ = s.write(digest) // the store keeps the warning in any case
	}
	return digest, nil
}

// settleAll ends the work that the workflow could not wait for, and brings home the results of runs that ended on other hosts.
func (s *shift) settleAll(ctx context.Context) ([]backlog.Repair, error) {
	work, err := s.book.Repairs(ctx)
	for i := 0; i < len(work) && err == nil; i++ {
		repair := &work[i]
		if repair.Outcome == "" {
			if err = s.conclude(ctx, repair); err == nil {
				err = s.note(ctx, *repair)
			}
		}
		if _, missing := os.Stat(filepath.Join(repair.Out, report.ResultFile)); repair.Out != "" && missing != nil && s.bringHome(ctx, *repair) != nil {
			repair.Out = "" // `show RUN --out DIR` still writes them
		}
	}
	return work, err
}

func (s *shift) bringHome(ctx context.Context, repair backlog.Repair) error {
	result, err := s.resultOf(ctx, repair.Run)
	if result == nil {
		return cmp.Or(err, fs.ErrNotExist)
	}
	return report.WriteRun(ctx, runs.Ledger{Blobs: s.blobs, ID: repair.Run}, *result, repair.Out)
}

// folder holds the night's digest, and a folder of results for each crash.
func (s *shift) folder() string {
	return filepath.Join(s.Out, fmt.Sprintf("%s-%.4s", s.night.Started.Local().Format("2006-01-02-150405"), backlog.Fingerprint([]byte(s.night.ID))))
}

func (s *shift) write(digest backlog.Digest) error {
	var html bytes.Buffer
	encoded, err := json.MarshalIndent(digest, "", "  ")
	if err := cmp.Or(err, report.RenderDigest(&html, digest), os.MkdirAll(s.folder(), 0o755)); err != nil {
		return err
	}
	beside := renameio.WithTempDir(s.folder())
	return errors.Join(
		renameio.WriteFile(digest.Page, html.Bytes(), 0o644, beside),
		renameio.WriteFile(strings.TrimSuffix(digest.Page, "html")+"json", append(encoded, '\n'), 0o644, beside),
		renameio.Symlink(filepath.Base(s.folder()), filepath.Join(s.Out, "latest")),
	)
}
