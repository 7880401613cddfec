package patchcheck

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/filekind"
	"github.com/code-researcher/code-researcher/validator/internal/patchcheck/csource"
)

// role says whether a file is the code under repair, or a test or a harness that drives it.
type role int

const (
	product role = iota
	// doubtful is named like a driver, with too little else to show whether it is one.
	doubtful
	driver
)

var (
	harnessFolder = regexp.MustCompile(`(?i)(^|/)((oss-?|lib)?fuzz(ers?|ing|[_-]?(tests?|targets?))?|` +
		`\.clusterfuzzlite|harness(es)?|repro(ducer)?s?|pocs?)/`)
	harnessName = regexp.MustCompile(`(?i)fuzz([^y]|$)|harness|(^|[_.-])(repro(duce|ducer)?|poc)([\d_.-]|$)`)

	// commonWordFolder matches the folders, of those above, that may as well be named for a part of the product.
	commonWordFolder = regexp.MustCompile(`(?i)/(testing|regression|harness(es)?|fuzzers?|pocs?)/`)
	// driverPrefix matches a name that says what the file is, where hit_test.c may say what it does.
	driverPrefix = regexp.MustCompile(`^(?i:(run|self|unit)?[_-]?tests?|fuzz(er)?|harness|repro(duce|ducer)?|poc)` +
		`[\d_.A-Z-]`)
	testAffix = regexp.MustCompile(`(?i)^tests?[_-]?|[_.-]?(unit)?tests?$`)
)

// roleOf takes a name only as a hint, and weighs it against the file's content and the crash's stacks.
func (p Patch) roleOf(f *file) role {
	inFolder := filekind.InTestFolder(f.Path) || p.inHarnessFolder(f.Path)
	named := filekind.NamedLikeTest(f.Path) || f.isProgram() && harnessName.MatchString(path.Base(f.Path))
	nearCrash := p.isBesideCrash(f.Path)
	switch {
	case !inFolder && !named:
		return product
	case p.Crash.Kernel && p.isOnStack(f.Path): // a kernel's test modules are code like any other, and have bugs
		return product
	case f.definesTests() && f.definesNamesake() && !p.inSuite(f.Path): // it may carry its own tests
		return doubtful
	case f.definesTests():
		return driver
	case !f.isCompiled() && nearCrash && !named && !p.inSuite(f.Path):
		return doubtful
	case !f.isCompiled():
		return driver
	case f.isProgram():
		return p.roleOfProgram(f, named)
	case p.inSuite(f.Path) && !nearCrash, named && p.isNamedAfterCrash(f.Path) && !f.definesNamesake():
		return driver
	case p.inSuite(f.Path) && !p.Crash.Kernel:
		return doubtful
	case stem(f.Path) == stem(p.Crash.GuiltyFile), f.definesNamesake(), !named && (nearCrash || p.isOnStack(f.Path)):
		return product
	}
	return doubtful
}

// roleOfProgram judges a file with a main function, which is a driver unless the bug seems to be its own.
func (p Patch) roleOfProgram(f *file, named bool) role {
	crashedHere := f.Path == p.Crash.GuiltyFile && !p.crashedInDriver()
	switch {
	case p.inSuite(f.Path), driverPrefix.MatchString(path.Base(f.Path)):
		return driver
	case crashedHere && (f.definesNamesake() || !named):
		return product
	case crashedHere, f.definesNamesake(), !named && path.Dir(f.Path) == path.Dir(p.Crash.GuiltyFile):
		return doubtful
	}
	return driver
}

// inHarnessFolder is false in a kernel, whose reproducer is never in the tree.
func (p Patch) inHarnessFolder(file string) bool {
	return harnessFolder.MatchString(file) && !p.Crash.Kernel
}

// inSuite reports whether a file is in a folder whose name can hardly stand for anything but tests or harnesses.
func (p Patch) inSuite(file string) bool {
	file = commonWordFolder.ReplaceAllString(file, "/")
	return filekind.InTestFolder(file) || p.inHarnessFolder(file)
}

func (p Patch) stackFrames() []crash.Frame {
	var frames []crash.Frame
	for _, stack := range p.Crash.Stacks {
		frames = append(frames, stack.Frames...)
	}
	return frames
}

func (p Patch) isOnStack(file string) bool {
	return file == p.Crash.GuiltyFile ||
		slices.ContainsFunc(p.stackFrames(), func(frame crash.Frame) bool { return frame.File == file })
}

// isBesideCrash reports whether a file shares its folder with the code that crashed, and that code is no driver's.
func (p Patch) isBesideCrash(file string) bool {
	return p.Crash.GuiltyFile != "" && path.Dir(file) == path.Dir(p.Crash.GuiltyFile) && !p.crashedInDriver()
}

var driverFunction = regexp.MustCompile(`^(main|LLVMFuzzer\w+|TestBody)$`)

func (p Patch) crashedInDriver() bool {
	frames := p.Crash.Frames()
	at := slices.IndexFunc(frames, func(frame crash.Frame) bool { return frame.File == p.Crash.GuiltyFile })
	return at >= 0 && driverFunction.MatchString(functionName(frames[at]))
}

// isNamedAfterCrash recognises queue_test.c as the test of a queue.c that crashed.
func (p Patch) isNamedAfterCrash(file string) bool {
	return p.Crash.GuiltyFile != "" && testAffix.ReplaceAllString(stem(file), "") == stem(p.Crash.GuiltyFile)
}

func stem(file string) string {
	name, _, _ := strings.Cut(path.Base(file), ".")
	return name
}

// judgedCode is the version of a file that shows its role. A patch cannot change the role of a file that exists.
func (f *file) judgedCode() csource.Tokens {
	if f.isNew() {
		return f.after.Code
	}
	return f.before.Code
}

func (f *file) isProgram() bool {
	return definition(f.judgedCode(), "main") != nil || definition(f.judgedCode(), fuzzEntries[0]) != nil
}

// definesNamesake recognises hit_test.c as the home of a function hit_test. A test would take no arguments.
func (f *file) definesNamesake() bool {
	function := definition(f.judgedCode(), stem(f.Path))
	return function != nil && !takesNothing(function) && !driverPrefix.MatchString(path.Base(f.Path))
}

func takesNothing(function csource.Tokens) bool {
	return function.At(2) == ")" || function.At(2) == "void" && function.At(3) == ")"
}

var (
	// frameworkCall matches what defines or registers a test in the common frameworks.
	frameworkCall = regexp.MustCompile(`^((TYPED_)?TEST(_[FP])?|(BOOST_\w+_)?TEST_CASE(_METHOD)?|SCENARIO|FUZZ_TEST|` +
		`(START|RUN)_TEST|KUNIT_CASE|cmocka_unit_test\w*|g_test_add\w*|CU_add_test|DEFINE_\w*FUZZER)$`)
	testFunction = regexp.MustCompile(`^[Tt]est[\d_A-Z]|_test$`)
	expectation  = regexp.MustCompile(`(?i)assert|expect|^(check|require|verify|fail)(_|$)`)
)

// definesTests looks for a fuzzer's entry, a framework's test, or a function like test_x(void) that checks results.
func (f *file) definesTests() bool {
	code := f.judgedCode()
	if definition(code, fuzzEntries[0]) != nil {
		return true
	}
	checksResult := func(c csource.Call) bool { return expectation.MatchString(c.Name) }
	return slices.ContainsFunc(code.Calls(), func(c csource.Call) bool {
		if !testFunction.MatchString(c.Name) {
			return frameworkCall.MatchString(c.Name)
		}
		function := definition(code, c.Name)
		return takesNothing(function) && slices.ContainsFunc(function.Calls(), checksResult)
	})
}

// doubtfulTests leaves to the reviewer an edit that counts as a part of the fix, though its file may be a test.
func (r *review) doubtfulTests() {
	for _, f := range r.files {
		if f.role == doubtful && !f.isNew() && !f.isTest {
			r.raise("test-edited", f, 0, "%s is named like a test or a harness; "+
				"if it is one, the patch changes how the crash is found instead of curing it", f.Path)
		}
	}
}
