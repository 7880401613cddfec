package report

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// The files of an output folder.
const (
	PatchFile  = "fix.patch"
	PageFile   = "report.html"
	ResultFile = "result.json"
)

// PrepareRun makes sure that results can be written to dir, and that they would replace nothing but an earlier run's.
func PrepareRun(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fault.Setup("%v; give another --out", err)
	}
	probe, err := renameio.TempFile(dir, filepath.Join(dir, ResultFile))
	if err != nil {
		return fault.Setup("cannot write to %s: %v; give another --out", dir, err)
	}
	if err := probe.Cleanup(); err != nil {
		return err
	}
	if ReadRun(dir).Run != "" {
		return nil
	}
	for _, name := range []string{PatchFile, PageFile, ResultFile} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fault.Setup("%s is not from an earlier run, and would be overwritten; move it, or give another --out", filepath.Join(dir, name))
		}
	}
	return nil
}

// ReadRun returns the result that a folder holds. Its Run is empty if there is none.
func ReadRun(dir string) runs.Result {
	var held runs.Result
	if content, err := os.ReadFile(filepath.Join(dir, ResultFile)); err != nil || json.Unmarshal(content, &held) != nil {
		return runs.Result{}
	}
	return held
}

// clearPatch sees to it that an earlier patch does not sit beside a new result. One that has been
// edited exists nowhere else, so it is only renamed.
func clearPatch(dir string) error {
	path := filepath.Join(dir, PatchFile)
	content, err := os.ReadFile(path)
	switch found := store.Hash(content); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case found == "" || found == ReadRun(dir).Mail:
		return os.Remove(path)
	default:
		return os.Rename(path, filepath.Join(dir, fmt.Sprintf("edited-%.8s.patch", found)))
	}
}

// WriteRun writes the result, the report and, if there is one, the patch.
func WriteRun(ctx context.Context, run runs.Ledger, result runs.Result, dir string) error {
	if err := PrepareRun(dir); err != nil {
		return err
	}
	encoded, err := json.MarshalIndent(result, "", "  ")
	if err != nil {
		return err
	}
	report, err := renderRun(ctx, run, result)
	if err != nil {
		return err
	}
	mail, err := run.Blobs.Get(ctx, result.Mail)
	if err != nil {
		return err
	}
	if err := clearPatch(dir); err != nil {
		return err
	}
	write := func(name string, content []byte) error {
		return renameio.WriteFile(filepath.Join(dir, name), content, 0o644, renameio.WithTempDir(dir))
	}
	if err := errors.Join(write(ResultFile, append(encoded, '\n')), write(PageFile, report)); err != nil || mail == nil {
		return err
	}
	return write(PatchFile, mail)
}

func renderRun(ctx context.Context, run runs.Ledger, result runs.Result) ([]byte, error) {
	steps, errSteps := run.Steps(ctx, nil)
	report, errReport := store.Load[*crash.Report](ctx, run.Blobs, result.Baseline.Report)
	dossier, errDossier := run.Blobs.Get(ctx, result.Dossier)
	if err := errors.Join(errSteps, errReport, errDossier); err != nil {
		return nil, err
	}
	var html bytes.Buffer
	err := Render(&html, Input{Result: result, Steps: steps, Report: report, Dossier: string(dossier)})
	return html.Bytes(), err
}
