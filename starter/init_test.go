package starter

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// The source needs a flag that only the project's own build files give.
const greeterSource = `#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	char *name = calloc(1, ROOM);
	FILE *from = fopen(argv[1], "r");
	size_t size = from ? fread(name, 1, ROOM, from) : 0;

	name[size] = 0;
	printf("Hello, %s\n", name);
	free(name);
	return from ? fclose(from) : 0;
}
`

var buildFiles = map[string]map[string]string{
	"make": {"Makefile": "CC = gcc\nCFLAGS = -DROOM=4\ngreet: greet.c\ncheck: greet\n\t./greet /dev/null\n"},
	"cmake": {"Makefile": "all:\n\tfalse\n", "CMakeLists.txt": "cmake_minimum_required(VERSION 3.13)\nproject(greet C)\nadd_compile_definitions(ROOM=4)\n" +
		"add_executable(greet greet.c)\nenable_testing()\nadd_test(NAME empty COMMAND greet /dev/null)\n"},
	"meson": {"meson.build": "project('greet', 'c')\ngreet = executable('greet', 'greet.c', c_args: '-DROOM=4')\ntest('empty', greet, args: '/dev/null')\n"},
	"autotools": {
		"configure.ac": "AC_INIT([greet], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
		"Makefile.am":  "bin_PROGRAMS = greet\nAM_CPPFLAGS = -DROOM=4\ncheck-local: greet\n\t./greet /dev/null\n",
	},
}

func TestTheCaseThatInitWritesJudgesAPatch(t *testing.T) {
	t.Parallel()
	for kind, program := range map[string]string{"make": "./greet", "cmake": "_build/greet", "meson": "_build/greet", "autotools": "./greet"} {
		t.Run(kind, func(t *testing.T) {
			if kind != "make" && !slowExamples {
				t.Skip("run `make test-init`")
			}
			b := newBench(t)
			b.repo.Commit("Greet", map[string]string{"greet.c": greeterSource})
			b.repo.Commit("Build", buildFiles[kind])
			b.write("it's #1: long", "Alexander")
			b.write("case/src/greet.c", strings.Replace(greeterSource, "1, ROOM, from", "1, ROOM - 1, from", 1))
			b.write("my.patch", b.repo.Git("diff"))

			wrote := decoded[initialised](b.start("init", "case/src", "--out", "case/src", "--json",
				"--input", "it's #1: long", "--reproduce", program+` "$INPUT"`).ends(statusOK))
			require.Equal(t, initialised{File: "case/src/case.yaml", Kind: kind}, wrote)
			result := decoded[validation](b.run(slices.Concat([]string{"validate", wrote.File, "--patch", "my.patch", "--json"}, b.flags)...))
			require.Equal(t, "ASan: heap-buffer-overflow Write in main", result.Baseline.Title)
			require.Equal(t, runs.Passed, result.Baseline.Tests)
		})
	}
}

func TestInitSaysWhatIsLeftAndOverwritesNothingUnasked(t *testing.T) {
	b := newBench(t)
	refuses := func(want string, args ...string) {
		b.start(append([]string{"init"}, args...)...).requireRefusal(want)
	}
	refuses("is not a git repository")
	refuses("pass --kind", "case/src")
	refuses(`did you mean "cmake"?`, "case/src", "--kind", "CMake")
	refuses("absent", "case/src", "--kind", "make", "--input", "absent")
	refuses("--force", "case/src", "--kind", "make", "--out", "case")
	require.Equal(t, caseFile, b.read("case/case.yaml"))
	require.Contains(t, b.run("init", "case/src", "--kind", "make", "--out", "case", "--force").stdout.String(), "add `reproduce: COMMAND`")
	dropped := b.start("init", "case/src", "--kind", "make", "--out", "case", "--force", "--input", "case/harness.c", "--reproduce", "./prog ")
	require.Contains(t, dropped.ends(statusOK).stderr.String(), "single quotes")

	b.repo.Commit("Become a kernel", map[string]string{"Makefile": "", "arch/x86/Kconfig": ""})
	b.write("case/src/.config", "CONFIG_KASAN=y\n")
	refuses("--kernel-reproducer", "case/src", "--reproduce", "./run")
	b.run("init", "case/src", "--kernel-reproducer", "case/harness.c")
	loaded, err := config.Load(b.path("case.yaml"), config.Case{})
	require.NoError(t, err)
	require.Equal(t, &config.Kernel{Config: b.path("case/src/.config"), Reproducer: b.path("case/harness.c")}, loaded.Kernel)
}
