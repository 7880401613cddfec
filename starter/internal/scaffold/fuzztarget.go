package scaffold

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/input"
	"github.com/code-researcher/code-researcher/internal/text"
)

var (
	// fuzzEntry matches the function's definition, but not the declaration or the call in a stand-alone driver.
	fuzzEntry  = regexp.MustCompile(`\bLLVMFuzzerTestOneInput\s*\([^;{}]*\)\s*(try\s*)?\{`)
	mainEntry  = regexp.MustCompile(`(?m)^(int\s+)?main\s*\([^;{}]*\)\s*\{`)
	cComment   = regexp.MustCompile(`(?s)/\*.*?\*/|//[^\n]*`)
	sourceName = regexp.MustCompile(`\.(c|cc|cpp|cxx|c\+\+)$`)
	// foreignFolder matches where a project keeps other projects, whose fuzz targets are not its own.
	foreignFolder = regexp.MustCompile(`(?i)(^|/)(third[_-]?party|3rd[_-]?party|vendor|external|deps|subprojects)/`)
	// asideFolder matches where a project keeps what is no part of its library.
	asideFolder = regexp.MustCompile(`(?i)(^|/)[\w-]*(tests?|testing|fuzz\w*|examples?|bench\w*|docs?)/`)
)

// fuzzTarget is the path of a source file that defines libFuzzer's entry point.
type fuzzTarget string

// name is that of the program. Many files with a name such as fuzz.c are told apart by their paths alone.
func (f fuzzTarget) name() string { return sourceName.ReplaceAllString(path.Base(string(f)), "") }

// fuzzTargets returns the tree's own fuzz targets.
func (t tree) fuzzTargets(ctx context.Context) ([]fuzzTarget, error) {
	files, err := t.definers(ctx, "LLVMFuzzerTestOneInput", fuzzEntry)
	var targets []fuzzTarget
	for _, file := range files {
		if !foreignFolder.MatchString(file) {
			targets = append(targets, fuzzTarget(file))
		}
	}
	return targets, err
}

// definers returns the source files that have a word, and whose code matches the pattern of its definition.
func (t tree) definers(ctx context.Context, word string, definition *regexp.Regexp) ([]string, error) {
	files, err := t.filesWith(ctx, word)
	if err != nil {
		return nil, err
	}
	var found []string
	for _, file := range files {
		if !sourceName.MatchString(file) {
			continue
		}
		code, err := t.code(ctx, file)
		if err != nil {
			return nil, err
		}
		if definition.MatchString(code) {
			found = append(found, file)
		}
	}
	return found, nil
}

// code returns a file without its comments.
func (t tree) code(ctx context.Context, file string) (string, error) {
	content, err := t.repo.ReadFile(ctx, t.commit, file)
	return cComment.ReplaceAllString(text.Decode(content), " "), err
}

// chooseTarget returns the target that the user has named, or else the one that the crash's report names, or else
// the first. note tells of a choice that may be wrong.
func (d Draft) chooseTarget(targets []fuzzTarget) (chosen fuzzTarget, note string, err error) {
	if d.Target != "" {
		chosen, err = targetCalled(d.Target, targets)
		return chosen, "", err
	}
	if len(targets) == 1 {
		return targets[0], "", nil
	}
	if d.Crash != "" {
		report, err := input.Log.Read(d.Crash)
		if err != nil {
			return "", "", err
		}
		if named := targetsIn(string(report), targets); len(named) == 1 {
			return named[0], "", nil
		}
	}
	note = fmt.Sprintf("%s is only the first of the tree's fuzz targets; choose another with --target: %s",
		targets[0], text.Line(joinTargets(targets[1:]), 400))
	return targets[0], note, nil
}

func targetCalled(name string, targets []fuzzTarget) (fuzzTarget, error) {
	var names []string
	var matching []fuzzTarget
	for _, target := range targets {
		names = append(names, target.name())
		if target.name() == name || path.Base(string(target)) == name || string(target) == path.Clean(name) {
			matching = append(matching, target)
		}
	}
	switch {
	case len(targets) == 0:
		return "", fault.Setup("no committed C or C++ file defines LLVMFuzzerTestOneInput; " +
			"commit the fuzz target, or leave out --target")
	case len(matching) == 0:
		return "", fault.Setup("there is no fuzz target %q; %s", name, text.Suggest(name, names))
	case len(matching) > 1:
		return "", fault.Setup("several fuzz targets are called %s; give --target one of these paths: %s",
			name, joinTargets(matching))
	}
	return matching[0], nil
}

// targetsIn returns the targets that a report names by their whole paths, or failing that by their names.
func targetsIn(report string, targets []fuzzTarget) []fuzzTarget {
	named := func(word func(fuzzTarget) string) []fuzzTarget {
		return slices.DeleteFunc(slices.Clone(targets), func(target fuzzTarget) bool {
			return !regexp.MustCompile(`(^|[^\w-])` + regexp.QuoteMeta(word(target)) + `($|[^\w-])`).MatchString(report)
		})
	}
	if byPath := named(func(target fuzzTarget) string { return string(target) }); len(byPath) > 0 {
		return byPath
	}
	return named(fuzzTarget.name)
}

func joinTargets(targets []fuzzTarget) string {
	paths := make([]string, len(targets))
	for i, target := range targets {
		paths[i] = string(target)
	}
	return strings.Join(paths, ", ")
}

// dictionary returns the committed dictionary that is named after a target, if there is one.
func (t tree) dictionary(target fuzzTarget) string {
	return t.nearest(path.Dir(string(target)), target.name()+".dict")
}

// seeds returns the folder in the user's checkout that holds a target's seeds, if it has one of the usual names.
func (t tree) seeds(target fuzzTarget, isOnlyTarget bool) string {
	name := target.name()
	folders := []string{name + "_seed_corpus", name + "_corpus", "corpus/" + name, "corpora/" + name, "seeds/" + name}
	if isOnlyTarget {
		folders = append(folders, "corpus", "seed_corpus", "seed-corpus", "seeds")
	}
	for _, folder := range folders {
		folder = path.Join(path.Dir(string(target)), folder)
		committed := slices.ContainsFunc(t.paths, func(file string) bool { return strings.HasPrefix(file, folder+"/") })
		if _, err := os.Stat(filepath.Join(t.dir, folder)); committed && err == nil {
			return filepath.Join(t.dir, folder)
		}
	}
	return ""
}
