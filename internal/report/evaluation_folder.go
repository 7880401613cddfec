package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/code-researcher/code-researcher/internal/eval/score"
	"github.com/code-researcher/code-researcher/internal/fault"
)

// ReproducedFile is the file of an output folder that names the cases that reproduced, one a line.
const ReproducedFile = "reproduced.txt"

// ReadEvaluation reads the result.json that WriteEvaluation wrote, given it or its folder.
func ReadEvaluation(path string) (result score.Report, err error) {
	const advice = "give an evaluation's id, or its --out folder"
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, ResultFile)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return result, fault.Setup("%w; %s", err, advice)
	}
	if err := json.Unmarshal(content, &result); err != nil || len(result.Evaluations) == 0 {
		return result, fault.Setup("%s is not an evaluation's result; %s", path, advice)
	}
	if result.Version > score.Version {
		return result, fault.Setup("%s was written by a newer code-researcher, in format %d; upgrade to read it",
			path, result.Version)
	}
	return result, nil
}

// PrepareEvaluation makes sure that a report can be written to dir, and that it would replace nothing but an earlier one.
func PrepareEvaluation(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fault.Setup("%v; give another --out", err)
	}
	if _, err := ReadEvaluation(dir); err == nil {
		return nil
	}
	for _, name := range []string{ResultFile, PageFile, ReproducedFile} {
		if _, err := os.Lstat(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) {
			return fault.Setup("%s is not from an earlier evaluation, and would be overwritten; move it, or give another --out", filepath.Join(dir, name))
		}
	}
	return nil
}

// WriteEvaluation writes a report's JSON, its page, and the names of the cases that reproduced.
func WriteEvaluation(result score.Report, dir string) error {
	if err := PrepareEvaluation(dir); err != nil {
		return err
	}
	encoded, err := json.MarshalIndent(result, "", "  ")
	if err != nil {
		return err
	}
	page, err := evaluationPage(result, dir)
	if err != nil {
		return err
	}
	write := func(name string, content []byte) error {
		return renameio.WriteFile(filepath.Join(dir, name), content, 0o644, renameio.WithTempDir(dir))
	}
	if err := write(ResultFile, append(encoded, '\n')); err != nil {
		return fault.Setup("cannot write to %s: %v; give another --out", dir, err)
	}
	return errors.Join(write(PageFile, page), write(ReproducedFile, reproducedNames(result)))
}

// reproducedNames lists each case once that has a crash's title in some arm.
func reproducedNames(result score.Report) []byte {
	var names bytes.Buffer
	listed := map[string]bool{}
	for _, trial := range result.Trials {
		if trial.Title != "" && !listed[trial.Case] {
			listed[trial.Case] = true
			names.WriteString(trial.Case + "\n")
		}
	}
	return names.Bytes()
}
