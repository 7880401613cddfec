package scaffold

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
)

const targetSource = `#include <stddef.h>
#include <name/name.h>
#include "copy.h"

int LLVMFuzzerTestOneInput(const char *data, // not terminated
                           size_t size)
{
	return name_length(copy_of(data, size)) < 0;
}
`

// fuzzedLibrary reads past the end of its input. Its other files are those that could be taken for the target.
var fuzzedLibrary = map[string]string{
	"include/name/name.h": "int name_length(char *name);\n",
	"name.c": "int name_length(char *name)\n{\n" +
		"\tint n = 0;\n\twhile (name[n])\n\t\tn++;\n\treturn n;\n}\n",
	"tool.c": "int name_length(char *);\n" +
		"int main(int argc, char **argv) { return !name_length(*argv); }\n",
	"fuzz/it's_fuzzer.c": targetSource,
	"fuzz/copy.h":        "char *copy_of(const char *data, unsigned long size);\n",
	"fuzz/copy.c": "#include <stdlib.h>\n#include <string.h>\n" +
		"char *copy_of(const char *data, size_t size) { return memcpy(malloc(size), data, size); }\n",
	"fuzz/it's_fuzzer.dict": `"word"` + "\n",
	"fuzz/corpus/first":     "a\x00",
	"fuzz/driver.c": "int LLVMFuzzerTestOneInput(const char *, unsigned long);\n" +
		"/* int LLVMFuzzerTestOneInput(data, size) { */\nint main(void) { return LLVMFuzzerTestOneInput(0, 0); }\n",
	"third_party/other/fuzz/other.c": targetSource,
	"README":                         targetSource,
}

var fuzzedBuilds = map[string]struct {
	kind  string
	files map[string]string
	slow  bool
}{
	"objects":     {kind: "make", files: map[string]string{"Makefile": "tool: tool.o name.o\n"}},
	"one command": {kind: "make", files: map[string]string{"Makefile": "tool: tool.c name.c\n"}, slow: true},
	"no build":    {kind: "bare"},
	"cmake": {kind: "cmake", slow: true, files: map[string]string{
		"CMakeLists.txt": "cmake_minimum_required(VERSION 3.13)\nproject(name C)\nadd_library(name SHARED name.c)\n",
	}},
	"meson": {kind: "meson", slow: true, files: map[string]string{
		"meson.build": "project('name', 'c')\nlibrary('name', 'name.c')\n",
	}},
	"autotools": {kind: "autotools", slow: true, files: map[string]string{
		"configure.ac": "AC_INIT([name], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\n" +
			"AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
		"Makefile.am": "bin_PROGRAMS = tool\ntool_SOURCES = tool.c name.c\n",
	}},
}

func commitFuzzed(t *testing.T, more map[string]string) string {
	files := maps.Clone(fuzzedLibrary)
	maps.Copy(files, more)
	repo := gittest.New(t, t.TempDir())
	repo.Commit("Begin", files)
	return repo.Dir
}

func writeFile(t *testing.T, dir, name, content string) string {
	file := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
	return file
}

func TestTheBuildOfAFuzzedProjectShowsItsCrash(t *testing.T) {
	for name, build := range fuzzedBuilds {
		t.Run(name, func(t *testing.T) {
			if build.slow && os.Getenv("TEST_SLOW_EXAMPLES") == "" {
				t.Skip("run `make test-init-fuzzed`")
			}
			t.Parallel()
			dir := t.TempDir()
			draft := Draft{Repo: commitFuzzed(t, build.files), Input: []string{writeFile(t, dir, "crash", "abc")}}
			written, err := Write(t.Context(), draft, dir)
			require.NoError(t, err)
			require.Equal(t, Written{Content: written.Content, Kind: build.kind, Target: "fuzz/it's_fuzzer.c"}, written)
			c, err := config.Load(writeFile(t, dir, "case.yaml", string(written.Content)), config.Case{})
			require.NoError(t, err)
			require.Equal(t, filepath.Join(draft.Repo, "fuzz/corpus"), c.Corpus)

			shell := exec.Command("sh", "-c", strings.TrimSpace(c.Build)+" && "+c.Reproduce)
			shell.Dir = c.Repo
			shell.Env = append(c.Environ(), "PATH="+os.Getenv("PATH"), "INPUT="+c.Input[0])
			output, _ := shell.CombinedOutput()
			require.Regexp(t, `(?s)Dictionary: 1 entries.*heap-buffer-overflow.* in name_length `, string(output))
		})
	}
}

func TestOneOfSeveralFuzzTargetsIsChosen(t *testing.T) {
	dir := t.TempDir()
	repo := commitFuzzed(t, map[string]string{
		"Makefile": "", "a/fuzz.c": targetSource, "b/fuzz.c": targetSource, "b/parse_fuzzer.cc": targetSource,
	})
	report := writeFile(t, dir, "report", "    #1 0x5 in LLVMFuzzerTestOneInput /build/b/fuzz.c:8:9\n")
	notice := writeFile(t, dir, "notice", "Fuzz Target: parse_fuzzer\n")
	for _, test := range []struct {
		draft                   Draft
		target, warning, refuse string
	}{
		{draft: Draft{}, target: "a/fuzz.c", warning: "--target: b/fuzz.c, b/parse_fuzzer.cc"},
		{draft: Draft{Target: "parse_fuzzer"}, target: "b/parse_fuzzer.cc"},
		{draft: Draft{Target: "./b/fuzz.c"}, target: "b/fuzz.c"},
		{draft: Draft{Crash: report}, target: "b/fuzz.c"},
		{draft: Draft{Crash: notice}, target: "b/parse_fuzzer.cc"},
		{draft: Draft{Reproduce: "./tool"}},
		{draft: Draft{Target: "fuzz"}, refuse: "a/fuzz.c, b/fuzz.c"},
		{draft: Draft{Target: "parse_fuzer"}, refuse: `did you mean "parse_fuzzer"?`},
	} {
		test.draft.Repo = repo
		written, err := Write(t.Context(), test.draft, dir)
		if test.refuse != "" {
			require.ErrorContains(t, err, test.refuse)
			continue
		}
		require.NoError(t, err)
		require.Equal(t, test.target, written.Target)
		require.Equal(t, test.target != "", strings.Contains(string(written.Content), "fuzzer-no-link"))
		require.Equal(t, test.warning != "", len(written.Warnings) > 0)
		require.Contains(t, strings.Join(written.Warnings, "\n"), test.warning)
	}
}
