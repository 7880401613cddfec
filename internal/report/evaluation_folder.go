package report

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/code-researcher/code-researcher/internal/eval/score"
	"github.com/code-researcher/code-researcher/internal/fault"
)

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

// PrepareEvaluation makes the folder dir, and makes sure that a report there would replace nothing but an earlier one.
func PrepareEvaluation(dir string) error {
	if err := makeFolder(dir); err != nil {
		return err
	}
	if _, err := ReadEvaluation(dir); err == nil {
		return nil
	}
	return refuseToOverwrite(dir, "evaluation", ResultFile, PageFile, ReproducedFile)
}

// WriteEvaluation writes a report's JSON, its page, and the names of the cases that reproduced.
func WriteEvaluation(result score.Report, dir string) error {
	if err := PrepareEvaluation(dir); err != nil {
		return err
	}
	encoded, err := encodeJSON(result)
	if err != nil {
		return err
	}
	page, err := evaluationPage(result, dir)
	if err != nil {
		return err
	}
	if err := writeFile(dir, ResultFile, encoded); err != nil {
		return cannotWrite(dir, err)
	}
	if err := writeFile(dir, PageFile, page); err != nil {
		return err
	}
	return writeFile(dir, ReproducedFile, reproducedNames(result))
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
