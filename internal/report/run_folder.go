package report

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// PrepareRun makes sure that results can be written to dir, and that they would replace nothing but an earlier run's.
func PrepareRun(dir string) error {
	if err := makeFolder(dir); err != nil {
		return err
	}
	probe, err := renameio.TempFile(dir, filepath.Join(dir, ResultFile))
	if err != nil {
		return cannotWrite(dir, err)
	}
	if err := probe.Cleanup(); err != nil {
		return err
	}
	if ReadRun(dir).Run != "" {
		return nil
	}
	return refuseToOverwrite(dir, "run", PatchFile, BackportFile, PageFile, ResultFile)
}

// ReadRun returns the result that a folder holds. Its Run is empty if there is none.
func ReadRun(dir string) runs.Result {
	content, err := os.ReadFile(filepath.Join(dir, ResultFile))
	if err != nil {
		return runs.Result{}
	}
	var result runs.Result
	if err := json.Unmarshal(content, &result); err != nil {
		return runs.Result{}
	}
	return result
}

// clearPatch sees to it that an earlier patch does not sit beside a new result. One that has been
// edited exists nowhere else, so it is only renamed.
func clearPatch(dir, name string, written store.Ref) error {
	path := filepath.Join(dir, name)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	hash := store.Hash(content)
	if len(content) == 0 || hash == written {
		return os.Remove(path)
	}
	return os.Rename(path, filepath.Join(dir, fmt.Sprintf("edited-%.8s.patch", hash)))
}

// WriteRun writes the result, the report and, if there is one, the patch.
func WriteRun(ctx context.Context, run runs.Ledger, result runs.Result, dir string) error {
	if err := PrepareRun(dir); err != nil {
		return err
	}
	encoded, err := encodeJSON(result)
	if err != nil {
		return err
	}
	page, err := loadRunPage(ctx, run, result)
	if err != nil {
		return err
	}
	name, ref := patchOf(result)
	mail, err := run.Blobs.Get(ctx, ref)
	if err != nil {
		return err
	}
	earlier := ReadRun(dir)
	if err := clearPatch(dir, PatchFile, earlier.Mail); err != nil {
		return err
	}
	if err := clearPatch(dir, BackportFile, OfferedBackport(earlier)); err != nil {
		return err
	}
	if err := writeFile(dir, ResultFile, encoded); err != nil {
		return err
	}
	if err := writeFile(dir, PageFile, page); err != nil {
		return err
	}
	if err := writeInputs(ctx, run.Blobs, result, dir); err != nil {
		return err
	}
	if err := writeMinimised(ctx, run.Blobs, result, dir); err != nil {
		return err
	}
	if mail == nil {
		return nil
	}
	return writeFile(dir, name, mail)
}

// patchOf names the file of the patch that a run hands back, and refers to its content, if there is any.
func patchOf(result runs.Result) (name string, content store.Ref) {
	if backport := OfferedBackport(result); backport != "" {
		return BackportFile, backport
	}
	return PatchFile, result.Mail
}

// loadRunPage reads from the store what the result only refers to, and renders the page.
func loadRunPage(ctx context.Context, run runs.Ledger, result runs.Result) ([]byte, error) {
	steps, err := run.Steps(ctx, nil)
	if err != nil {
		return nil, err
	}
	crashReport, err := store.Load[*crash.Report](ctx, run.Blobs, result.Baseline.Report)
	if err != nil {
		return nil, err
	}
	dossier, err := run.Blobs.Get(ctx, result.Dossier)
	if err != nil {
		return nil, err
	}
	return runPage(runData{Result: result, Steps: steps, Report: crashReport, Dossier: string(dossier)})
}
