package scaffold

import (
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/text"
)

// Kernel is the kind of a Linux tree.
const Kernel = "kernel"

// recipe is how one tree is built. Its commands find the sanitizer's flags in the environment.
type recipe struct {
	Setup string
	// Build holds steps, each of which must be cheap to repeat.
	Build []string
	Test  string
	// HasTests is false if Test is only what such trees usually have.
	HasTests bool
	// Programs is the folder in which the build leaves its programs.
	Programs string
	// Variables are given the sanitizer's flags.
	Variables []string
	// KeepsObjects is false for a build that compiles and links in one command.
	KeepsObjects bool
}

// system is a build system, and so a kind of tree.
type system struct {
	name string
	// markers are files at the top of the tree, of which one is enough.
	markers []string
	recipe  func(tree) recipe
}

var (
	makefiles     = []string{"GNUmakefile", "makefile", "Makefile"}
	flagVariables = []string{"CFLAGS", "CXXFLAGS", "LDFLAGS"}
	// systems are in order of preference. A Makefile beside another system's files is often only a wrapper.
	systems = []system{
		{Kernel, []string{"arch/x86/Kconfig"}, func(tree) recipe { return recipe{} }},
		{"cmake", []string{"CMakeLists.txt"}, cmake},
		{"meson", []string{"meson.build"}, meson},
		{"autotools", []string{"configure.ac", "configure.in", "configure"}, autotools},
		{"make", makefiles, plainMake},
	}
	// bareSources is for a tree that has a fuzz target, but none of those files.
	bareSources = system{name: "bare", recipe: func(tree) recipe {
		return recipe{Test: "./run-tests", Programs: ".", Variables: []string{"CFLAGS"}}
	}}
)

// Kinds names the kinds of tree.
func Kinds() []string {
	var names []string
	for _, s := range systems {
		names = append(names, s.name)
	}
	return names
}

const parallel = ` -j"$(nproc)"`

func cmake(t tree) recipe {
	return recipe{
		Build:        []string{"cmake -S . -B _build -DCMAKE_BUILD_TYPE=Debug", "cmake --build _build" + parallel},
		Test:         "cd _build && ctest --output-on-failure",
		HasTests:     t.matches(`(?im)^\s*(enable_testing\s*\(|include\s*\(\s*CTest)`, "CMakeLists.txt"),
		Programs:     "_build",
		Variables:    flagVariables,
		KeepsObjects: true,
	}
}

func meson(t tree) recipe {
	r := recipe{
		// clang leaves the sanitizer's symbols undefined in a shared library.
		Build: []string{
			"(test -f _build/build.ninja || meson setup _build -Db_lundef=false)",
			"meson compile -C _build",
		},
		Test:         "meson test -C _build --print-errorlogs",
		HasTests:     t.matches(`(?m)^\s*(test\s*\(|subdir\s*\(\s*'tests?')`, "meson.build"),
		Programs:     "_build",
		Variables:    flagVariables,
		KeepsObjects: true,
	}
	if t.has("subprojects/*.wrap") {
		r.Setup = "meson subprojects download"
	}
	return r
}

func autotools(t tree) recipe {
	configure := "./configure"
	if t.matches(`LT_INIT|A[CM]_PROG_LIBTOOL`, "configure.ac", "configure.in") {
		configure += " --disable-shared" // or libtool puts scripts in the programs' places
	}
	r := recipe{
		Build:        []string{"(test -f config.status || " + configure + ")", "make" + parallel},
		Test:         "make check",
		HasTests:     t.has("Makefile.am") || t.matches(`(?m)^check\s*:`, "Makefile.in"),
		Programs:     ".",
		Variables:    flagVariables,
		KeepsObjects: true,
	}
	if !t.has("configure") {
		generate := "autoreconf --install"
		if t.has("autogen.sh") {
			generate = "NOCONFIGURE=1 ./autogen.sh"
		}
		r.Build = slices.Insert(r.Build, 0, "(test -f configure || "+generate+")")
	}
	return r
}

// plainMake puts the flags in the compiler's name, since overriding CFLAGS would drop the Makefile's own.
func plainMake(t tree) recipe {
	const compilers = ` CC="${CC:-cc} $SANITIZE" CXX="${CXX:-c++} $SANITIZE"`
	r := recipe{
		Build:        []string{"make" + parallel + compilers},
		Test:         "make check" + compilers,
		Programs:     ".",
		Variables:    []string{"SANITIZE"},
		KeepsObjects: t.matches(`(?m)\.o\b|^-?include\s|\$[({]MAKE[)}]`, makefiles...),
	}
	for _, target := range []string{"test", "check"} {
		if t.matches(`(?m)^([\w-]+ )*`+target+`( [\w-]+)* *:($|[^=])`, makefiles...) {
			r.Test = "make " + target + compilers
			r.HasTests = true
		}
	}
	return r
}

func (t tree) system(kind string, isFuzzed bool) (system, error) {
	for _, s := range systems {
		if s.name == kind || (kind == "" && slices.ContainsFunc(s.markers, t.has)) {
			return s, nil
		}
	}
	if kind != "" {
		return system{}, fault.Setup("there is no kind of tree called %q; %s", kind, text.Suggest(kind, Kinds()))
	}
	if isFuzzed {
		return bareSources, nil
	}
	return system{}, fault.Setup("the last commit of %s has no "+
		"CMakeLists.txt, meson.build, configure.ac or Makefile at its top; "+
		"commit it, or pass --kind (%s) and edit `build`", t.dir, strings.Join(Kinds(), ", "))
}
