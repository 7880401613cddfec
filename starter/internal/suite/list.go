// Package suite reads what `eval` is given into a plan: the cases or benchmark records, and the arms to compare.
package suite

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/eval/score"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/starter/internal/suite/kbench"
)

const (
	caseFile = "case.yaml"
	fixFile  = "fix.patch"
)

// Entry is one case of a suite: a folder, or a benchmark's record.
type Entry struct {
	Name string
	// Problem is why the case cannot be used, if that is known already.
	Problem error

	dir string
	// keys are those of a folder's case, or the user's for a record.
	keys   config.Case
	record *kbench.Record
}

// Target says what kind of build the case has.
func (e Entry) Target() score.Target {
	kernel := e.keys.Kernel
	switch {
	case kernel != nil && kernel.Base == "tinyconfig":
		return score.SmallKernel
	case kernel != nil || e.record != nil:
		return score.FullKernel
	}
	return score.Program
}

// IsRecord reports whether the case comes from a benchmark, and so needs a repository from the user.
func (e Entry) IsRecord() bool { return e.record != nil }

// List finds the cases at a path: a folder of case folders, one case, a file of records or a folder of such files.
// keys are laid over every case.
func List(path string, keys config.Case) ([]Entry, error) {
	if filepath.Base(path) == caseFile {
		path = filepath.Dir(path)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	entries, err := entriesAt(path, keys)
	if err != nil {
		return nil, err
	}
	return entries, checkNames(path, entries)
}

func entriesAt(path string, keys config.Case) ([]Entry, error) {
	const advice = "give a folder of case folders, or kBenchSyz's records"
	info, err := os.Stat(path)
	if err != nil {
		return nil, fault.Setup("%v; %s", err, advice)
	}
	if !info.IsDir() {
		records, err := kbench.Read(path)
		if err != nil {
			return nil, fault.Setup("%s cannot be read: %v; %s", path, err, advice)
		}
		return fromRecords(path, records, keys), nil
	}
	if exists(filepath.Join(path, caseFile)) {
		return []Entry{fromFolder(path, keys)}, nil
	}
	return listFolder(path, keys)
}

// listFolder returns the case folders in a folder, or if there are none, the records of its JSON files.
func listFolder(path string, keys config.Case) ([]Entry, error) {
	children, err := os.ReadDir(path)
	if err != nil {
		return nil, fault.Setup("%v; make the suite readable", err)
	}
	var entries []Entry
	for _, child := range children {
		if folder := filepath.Join(path, child.Name()); looksLikeCase(folder) {
			entries = append(entries, fromFolder(folder, keys))
		}
	}
	if len(entries) > 0 {
		return entries, nil
	}
	for _, child := range children {
		file := filepath.Join(path, child.Name())
		if !slices.Contains([]string{".json", ".jsonl"}, filepath.Ext(file)) {
			continue
		}
		records, err := kbench.Read(file)
		if err != nil && !errors.Is(err, kbench.ErrNoRecord) {
			problem := fault.Setup("%s cannot be read: %v; get it again, or remove it", file, err)
			entries = append(entries, Entry{Name: child.Name(), Problem: problem})
			continue
		}
		entries = append(entries, fromRecords(file, records, keys)...)
	}
	return entries, nil
}

// looksLikeCase is also true of a case that has gone wrong, so that it is reported: a link that leads nowhere, or a fix
// without its case. A fix beside a result is only the output of a run.
func looksLikeCase(path string) bool {
	has := func(name string) bool { return exists(filepath.Join(path, name)) }
	return has(caseFile) || !exists(path) || (has(fixFile) && !has("result.json"))
}

func fromFolder(path string, keys config.Case) Entry {
	e := Entry{Name: filepath.Base(path)}
	// A case's relative paths start from where it really is.
	dir, err := filepath.EvalSymlinks(path)
	if err != nil {
		e.Problem = fault.Setup("%v; mend the link %s", err, path)
		return e
	}
	e.dir = dir
	// In a mixed suite, the kernel's keys are only for the cases that are kernels by themselves.
	programKeys := keys
	programKeys.Kernel = nil
	e.keys, e.Problem = config.Load(dir, programKeys)
	if e.keys.Kernel != nil {
		e.keys, e.Problem = config.Load(dir, keys)
	}
	if e.Problem == nil && !e.keys.HasReproducer() {
		e.Problem = fault.Setup("the case has no reproducer, so no patch can be scored; add `reproduce: COMMAND`")
	}
	return e
}

func fromRecords(file string, records []kbench.Record, keys config.Case) (entries []Entry) {
	for i, record := range records {
		e := Entry{Name: record.ID, keys: keys, record: &record}
		if record.ID == "" {
			e.Name = fmt.Sprintf("%s#%d", filepath.Base(file), i+1)
		}
		if record.Problem != "" {
			e.Problem = fault.Setup("%s; correct it in %s, or leave it out", record.Problem, file)
		}
		entries = append(entries, e)
	}
	return entries
}

func checkNames(path string, entries []Entry) error {
	if len(entries) == 0 {
		return fault.Setup("%s holds no case; give a folder of folders that each have %s and %s, "+
			"or kBenchSyz's records", path, caseFile, fixFile)
	}
	seen := map[string]bool{}
	for _, e := range entries {
		if seen[e.Name] {
			return fault.Setup("%s holds the bug %s twice; remove one", path, e.Name)
		}
		seen[e.Name] = true
	}
	return nil
}

// Select keeps the named cases, or all if none is named. A name that is no case's is an error.
func Select(entries []Entry, only []string) ([]Entry, error) {
	if len(only) == 0 {
		return entries, nil
	}
	names := Names(entries)
	for _, name := range only {
		if !slices.Contains(names, name) {
			return nil, fault.Setup("the suite has no case %q; %s", text.Line(name, 100), text.Suggest(name, names))
		}
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return !slices.Contains(only, e.Name) }), nil
}

// Names lists the cases' names.
func Names(entries []Entry) (names []string) {
	for _, e := range entries {
		names = append(names, e.Name)
	}
	return names
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
