package patchcheck

import (
	"bytes"
	"path"
	"regexp"
	"slices"

	"github.com/code-researcher/code-researcher/internal/filekind"
	"github.com/code-researcher/code-researcher/internal/patch"
)

// Parts is a patch cut in two. Each part applies to the unpatched files. Only a build file can be in both.
type Parts struct {
	Fix, Tests []patch.Change
	// TestFiles names the tests and their data. Lists names the build files that list or start them.
	TestFiles, Lists []string
}

// Split tells a patch's tests from its fix. Tests is empty if the patch has none.
func (p Patch) Split() Parts {
	var parts Parts
	for _, f := range p.files {
		switch {
		case f.isTest:
			parts.Tests = append(parts.Tests, f.Change)
			parts.TestFiles = append(parts.TestFiles, f.Path)
		case len(f.testHunks) > 0 && len(f.otherHunks) > 0:
			parts.Fix = append(parts.Fix, f.withOnly(f.otherHunks))
			parts.Tests = append(parts.Tests, f.withOnly(f.testHunks))
			parts.Lists = append(parts.Lists, f.Path)
		case len(f.testHunks) > 0:
			parts.Tests = append(parts.Tests, f.Change)
			parts.Lists = append(parts.Lists, f.Path)
		default:
			parts.Fix = append(parts.Fix, f.Change)
		}
	}
	return parts
}

// findTests marks the files that are tests, and the edits of build files that are about tests.
func (p Patch) findTests() {
	for _, f := range p.files {
		f.isTest = p.isTestFile(f)
	}
	for _, f := range filter(p.files, p.isTestData) {
		f.isTest = true
	}
	for _, f := range p.files {
		if p.setsBuild(f) && !f.isTest {
			p.sortHunks(f)
		}
	}
}

// noteName matches what is written for people even in a folder of tests, where other documents may be inputs.
var noteName = regexp.MustCompile(`(?i)^(readme|change(log|s)|news)(\.|$)|^\.git`)

func (p Patch) isTestFile(f *file) bool {
	switch {
	case noteName.MatchString(path.Base(f.Path)):
		return false
	case f.isNew() && f.role == driver:
		return true
	case f.isNew() && f.role == doubtful && filekind.NamedLikeTest(f.Path),
		f.isNew() && definition(f.after.Code, "main") != nil:
		return !p.isNamedByProduct(f) // a fix seldom brings a file with such a name, or a whole program
	}
	return !p.setsBuild(f) && (f.role == driver || p.runs(p.Test, f))
}

// isNamedByProduct reports whether the patched product includes or opens a file.
func (p Patch) isNamedByProduct(f *file) bool {
	return slices.ContainsFunc(p.files, func(other *file) bool {
		return other.isSource() && other.role == product && other.names(f)
	})
}

func (f *file) names(other *file) bool { return bytes.Contains(f.After, []byte(path.Base(other.Path))) }

var answerFolder = regexp.MustCompile(`(?i)(^|/)(results?|expected|golden|baselines?|fixtures|snapshots)/`)

// isTestData recognises an input or an expected output that lies apart from the tests. Left with the fix, its
// absence would make a new test fail for no good reason.
func (p Patch) isTestData(f *file) bool {
	if filekind.ByName(f.Path) != filekind.Data || p.setsBuild(f) || p.isOnStack(f.Path) || p.isNamedByProduct(f) {
		return false
	}
	goesWith := func(test *file) bool { return test.isTest && (test.names(f) || stem(test.Path) == stem(f.Path)) }
	return answerFolder.MatchString(f.Path) || f.isNew() && slices.ContainsFunc(p.files, goesWith)
}
