package scaffold

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
)

const (
	// fuzzFolder is where the fuzz target is built.
	fuzzFolder = "_fuzz"
	// maxHeaders ends the search for the folders of headers in a large tree.
	maxHeaders = 200
)

var (
	includeLine = regexp.MustCompile(`(?m)^\s*#\s*include\s*["<]([^">\n]+)[">]`)
	// portFolder matches where a project keeps its substitutes for the headers of other systems.
	portFolder = regexp.MustCompile(`(?i)(^|/)(win(32|64|dows)?|msvc\w*|compat|ports?|gnulib|gl)/`)
)

// withFuzzTarget adds the steps that link a fuzz target. A project's own rule for that would hide behind an option
// of any name, so the target is linked with an archive of all the build's objects. The linker takes those that it
// needs. If one of them also has a main function, libFuzzer's comes first and wins.
// It also returns the command that runs the target.
func (t tree) withFuzzTarget(ctx context.Context, r recipe, target fuzzTarget) (_ recipe, reproduce string, _ error) {
	headers, err := t.headersOf(ctx, string(target))
	if err != nil {
		return r, "", err
	}
	sources, err := t.sourcesBeside(ctx, target, headers, r.KeepsObjects)
	if err != nil {
		return r, "", err
	}
	program := path.Join(fuzzFolder, target.name())
	inputs := ShellWords(slices.Concat([]string{string(target)}, sources)...)
	r.Build = append(r.Build, "rm -rf "+fuzzFolder+" && mkdir "+fuzzFolder)
	if r.KeepsObjects {
		const archive = fuzzFolder + "/objects.a"
		r.Build = append(r.Build, "ar qc "+archive,
			`find . -name '*.o' ! -ipath '*/test*/*' ! -ipath '*/example*/*' -exec ar qcs `+archive+" {} +")
		inputs += " " + archive
	}
	r.Build = append(r.Build, strings.Join([]string{
		"$CC $" + r.Variables[0] + " -fsanitize=fuzzer -fsanitize-link-c++-runtime -Wl,--allow-multiple-definition",
		ShellWords(includeFlags(headers, r.Programs)...),
		"-o " + ShellWords(program) + " " + inputs + " -lm",
	}, " \\\n    "))

	reproduce = ShellWords(program)
	if dictionary := t.dictionary(target); dictionary != "" {
		reproduce += " -dict=" + ShellWords(dictionary)
	}
	return r, reproduce + ` "$INPUT"`, nil
}

// header is a committed file that is included, or the template from which the build makes it.
type header struct {
	path string
	// folder is where the compiler must look for it.
	folder    string
	generated bool
}

// headersOf returns the tree's headers that a file includes, directly or not.
func (t tree) headersOf(ctx context.Context, file string) ([]header, error) {
	var headers []header
	for queue := []string{file}; len(queue) > 0 && len(headers) < maxHeaders; queue = queue[1:] {
		code, err := t.code(ctx, queue[0])
		if err != nil {
			return nil, err
		}
		for _, match := range includeLine.FindAllStringSubmatch(code, -1) {
			if h, found := t.findHeader(path.Dir(queue[0]), match[1]); found && !slices.Contains(headers, h) {
				headers = append(headers, h)
				queue = append(queue, h.path)
			}
		}
	}
	return headers, nil
}

func (t tree) findHeader(from, name string) (header, bool) {
	if beside := path.Join(from, name); slices.Contains(t.paths, beside) {
		return header{path: beside, folder: "."}, true
	}
	for _, template := range []string{"", ".in", ".cmake", ".cmake.in", ".meson"} {
		if file := t.nearest(from, name+template); file != "" && !portFolder.MatchString(file) {
			folder := path.Clean(strings.TrimSuffix(file, name+template))
			return header{path: file, folder: folder, generated: template != ""}, true
		}
	}
	return header{}, false
}

// includeFlags are given the folder in which the build writes its files.
func includeFlags(headers []header, buildFolder string) []string {
	flags := []string{"-I" + buildFolder, "-I."}
	for _, h := range headers {
		flags = append(flags, "-I"+h.folder)
		if h.generated {
			flags = append(flags, "-I"+path.Join(buildFolder, h.folder))
		}
	}
	var unique []string
	for _, flag := range flags {
		if !slices.Contains(unique, flag) {
			unique = append(unique, flag)
		}
	}
	return unique
}

// sourcesBeside returns the files that must be compiled with a target. These are the helpers that lie with it
// among the tests, and all of the library if the build leaves no objects.
func (t tree) sourcesBeside(
	ctx context.Context, target fuzzTarget, headers []header, hasObjects bool,
) ([]string, error) {
	programs, err := t.definers(ctx, "main", mainEntry)
	if err != nil {
		return nil, err
	}
	targets, err := t.definers(ctx, "LLVMFuzzerTestOneInput", fuzzEntry)
	if err != nil {
		return nil, err
	}
	included := func(file string) bool {
		return slices.ContainsFunc(headers, func(h header) bool { return h.path == file })
	}
	var sources []string
	for _, file := range t.paths {
		if !sourceName.MatchString(file) || slices.Contains(programs, file) || slices.Contains(targets, file) {
			continue
		}
		stem := sourceName.ReplaceAllString(file, "")
		isAside := asideFolder.MatchString(file)
		isHelper := isAside && path.Dir(file) == path.Dir(string(target)) &&
			(included(stem+".h") || included(stem+".hpp"))
		isLibrary := !isAside && !portFolder.MatchString(file)
		if !included(file) && (isHelper || isLibrary && !hasObjects) {
			sources = append(sources, file)
		}
	}
	return sources, nil
}
