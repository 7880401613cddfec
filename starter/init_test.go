package starter

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/validator"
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

// greeterProjects has, for each kind of build, its files and the path of the program that it makes.
var greeterProjects = map[string]struct {
	program string
	files   map[string]string
}{
	"make": {"./greet", map[string]string{
		"Makefile": "CC = gcc\nCFLAGS = -DROOM=4\ngreet: greet.c\ncheck: greet\n\t./greet /dev/null\n",
	}},
	"cmake": {"_build/greet", map[string]string{
		"Makefile": "all:\n\tfalse\n", // CMake must be preferred to this.
		"CMakeLists.txt": `cmake_minimum_required(VERSION 3.13)
project(greet C)
add_compile_definitions(ROOM=4)
add_executable(greet greet.c)
enable_testing()
add_test(NAME empty COMMAND greet /dev/null)
`,
	}},
	"meson": {"_build/greet", map[string]string{
		"meson.build": `project('greet', 'c')
greet = executable('greet', 'greet.c', c_args: '-DROOM=4')
test('empty', greet, args: '/dev/null')
`,
	}},
	"autotools": {"./greet", map[string]string{
		"configure.ac": `AC_INIT([greet], [1])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
`,
		"Makefile.am": "bin_PROGRAMS = greet\nAM_CPPFLAGS = -DROOM=4\ncheck-local: greet\n\t./greet /dev/null\n",
	}},
}

func TestTheCaseThatInitWritesJudgesAPatch(t *testing.T) {
	t.Parallel()
	for kind, project := range greeterProjects {
		t.Run(kind, func(t *testing.T) {
			if kind != "make" && !slowExamples {
				t.Skip("run `make test-init`")
			}
			m := newTestMachine(t)
			m.repo.Commit("Greet", map[string]string{"greet.c": greeterSource})
			m.repo.Commit("Build", project.files)
			m.write("it's #1: long", "Alexander")
			m.write("case/src/greet.c", strings.Replace(greeterSource, "1, ROOM, from", "1, ROOM - 1, from", 1))
			m.write("my.patch", m.repo.Git("diff"))

			written := decodeOutput[initResult](m.run("init", "case/src", "--out", "case/src", "--json",
				"--input", "it's #1: long", "--reproduce", project.program+` "$INPUT"`))
			require.Equal(t, initResult{File: "case/src/case.yaml", Kind: kind}, written)
			result := decodeOutput[validator.Result](m.validate(written.File).requireExit(statusOK))
			require.Equal(t, "ASan: heap-buffer-overflow Write in main", result.Baseline.Title)
			require.Equal(t, runs.Passed, result.Baseline.Tests)
		})
	}
}

func TestInitSaysWhatIsLeftAndOverwritesNothingUnasked(t *testing.T) {
	m := newTestMachine(t)
	m.start("init").requireRefusal("is not a git repository")
	m.start("init", "case/src").requireRefusal("pass --kind")
	m.start("init", "case/src", "--kind", "CMake").requireRefusal(`did you mean "cmake"?`)
	m.start("init", "case/src", "--kind", "make", "--input", "absent").requireRefusal("absent")
	m.start("init", "case/src", "--kind", "make", "--out", "case").requireRefusal("--force")
	require.Equal(t, caseFile, m.read("case/case.yaml"))

	overwrite := []string{"init", "case/src", "--kind", "make", "--out", "case", "--force"}
	require.Contains(t, m.run(overwrite...).stdout.String(), "add `reproduce: COMMAND`")
	// This is what is left of "./prog $INPUT" when the user's shell has expanded it.
	expanded := m.run(append(overwrite, "--input", "case/harness.c", "--reproduce", "./prog ")...)
	require.Contains(t, expanded.stderr.String(), "single quotes")

	m.repo.Commit("Become a kernel", map[string]string{"Makefile": "", "arch/x86/Kconfig": ""})
	m.write("case/src/.config", "CONFIG_KASAN=y\n")
	m.start("init", "case/src", "--reproduce", "./run").requireRefusal("--kernel-reproducer")
	m.run("init", "case/src", "--kernel-reproducer", "case/harness.c")
	loaded, err := config.Load(m.path("case.yaml"), config.Case{})
	require.NoError(t, err)
	want := &config.Kernel{Config: m.path("case/src/.config"), Reproducer: m.path("case/harness.c")}
	require.Equal(t, want, loaded.Kernel)
}

func TestInitRefusesFlagsThatItWouldIgnore(t *testing.T) {
	m := newTestMachine(t)
	m.start("init", "case/src", "--image", "debian:12").requireRefusal("--image needs a project's definition")
	m.start("init", "--oss-fuzz", "case", "--reproduce", "./run").requireRefusal("leave out --reproduce")
	m.start("init", "case/src", "--kind", "make", "--target", "parse").requireRefusal("LLVMFuzzerTestOneInput")
	m.start("init", "--oss-fuzz", "case").requireRefusal("has no project.yaml")
}

func TestInitTakesAFuzzTargetForTheReproducer(t *testing.T) {
	m := newTestMachine(t)
	const target = "int LLVMFuzzerTestOneInput(char *data, long size) { return 0; }\n"
	m.repo.Commit("Fuzz", map[string]string{"fuzz/parse.c": target})
	written := decodeOutput[initResult](m.run("init", "case/src", "--input", "case/harness.c", "--json"))
	require.Equal(t, initResult{File: "case.yaml", Kind: "bare", Target: "fuzz/parse.c"}, written)
	require.Contains(t, m.read("case.yaml"), `reproduce: _fuzz/parse "$INPUT"`)
}
