package validator

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/runs"
)

// split is share in several files. Its Makefile lists neither the header nor the included file.
var split = files{
	"Makefile": "share: main.o share.o\n",
	"share.h":  "#define SHARE(people) (60 / (people))\nint share(int);\n",
	"count.c":  "static int count(int argc) { return argc - 1; }\n",
	"share.c":  "#include \"share.h\"\nint share(int people) { return SHARE(people); }\n",
	"main.c": "#include \"share.h\"\n#include \"count.c\"\n" +
		"int main(int argc, char **argv) { return share(count(argc)) > 60; }\n",
}

const makeCase = "build: make\nreproduce: ./share\n"

func (p *project) splitFix() []byte {
	return p.edit("share.c", "SHARE(people)", "people ? SHARE(people) : 0")
}

func (p *project) expectAccepted(diff []byte, how string) {
	p.t.Helper()
	requireCheck(p.t, p.expect(diff, runs.Accepted), "builds", runs.Passed, how)
}

func TestAMakefileThatListsNoHeaders(t *testing.T) {
	p := newProject(t, split, makeCase, nil).crashing()
	headerFix := p.edit("share.h", "(60 / (people))", "((people) ? 60 / (people) : 0)")
	p.expectAccepted(headerFix, "from clean sources, since the build may not know what depends on share.h")
	renamed := append(p.edit("share.h", "SHARE", "PORTION"), p.edit("main.c", "count(argc)", "count(argc) + 1")...)
	p.expect(renamed, runs.BuildFails, "SHARE")
	p.expectAccepted(p.edit("count.c", "argc - 1", "argc > 1 ? argc - 1 : 1"), "includes count.c")
}

// main.o cannot be made twice, so any build but an incremental one would show.
func TestOnlyTheChangedSourceFileIsCompiledAgain(t *testing.T) {
	const makefile = "share: main.o share.o\nmain.o: main.c\n\t! grep -q '?' share.c && cc -c main.c\n"
	p := newProject(t, split.plus(files{"Makefile": makefile}), makeCase, nil).crashing()
	p.expectAccepted(p.splitFix(), "rebuilt from the unpatched build's tree")
	const withTest = "--- /dev/null\n+++ b/tests/nobody.txt\n@@ -0,0 +1 @@\n+0\n"
	p.expectAccepted(append(p.splitFix(), withTest...), "rebuilt from")
	p.expect(p.edit("share.c", "SHARE(people)", "people ? nobody : 0"), runs.BuildFails, "nobody")
}

func TestNoVerdictRestsOnWhatABuildFailsToRemake(t *testing.T) {
	for name, c := range map[string]struct{ makefile, build, reason string }{
		"a library that the program does not depend on": {
			"all: lib.a share\nlib.a: share.o\n\tar r $@ $^\nshare: main.o\n\tcc -o $@ main.o lib.a\n", "make",
			"does not remake share when share.c changes",
		},
		"a stripped program": {
			"all: share.o share\nshare: main.o\n\tcc -s -o $@ main.o share.o\n", "make", "no program shows",
		},
		"a script that builds once": {"", "test -e share || cc -o share main.c share.c", "does not remake share"},
		"a script that cannot run twice": {
			"", "mkdir objects && cc -o share main.c share.c", "fails when it is run a second time",
		},
		"an amalgamation": {
			"share: all.c\n\tcc -o $@ all.c\nall.c:\n\tcat share.c main.c >$@\n", "make", "no program shows",
		},
	} {
		t.Run(name, func(t *testing.T) {
			sources := split.plus(files{"Makefile": c.makefile})
			p := newProject(t, sources, "build: "+c.build+"\nreproduce: ./share\n", nil).crashing()
			p.expectAccepted(p.splitFix(), c.reason)
			p.expect(p.edit("share.c", "SHARE(people)", "SHARE(people) + 1"), runs.StillCrashes)
		})
	}
}

func TestObjectsThatSetupCompiledAreMadeAgain(t *testing.T) {
	p := newProject(t, split, "setup: make\n"+makeCase, nil).crashing()
	p.expectAccepted(p.edit("share.h", "(60 / (people))", "((people) ? 60 / (people) : 0)"), "clean")
}

func TestAFileThatOnlySetupCompilesIsNamed(t *testing.T) {
	const caseFile = "setup: cc -c share.c\nbuild: cc -o share main.c share.o\nreproduce: ./share\n"
	p := newProject(t, split, caseFile, nil).crashing()
	judgement := p.expect(p.splitFix(), runs.Unverified, "does not remake share.o", "from `setup` to `build`")
	requireCheck(t, judgement, "builds", runs.Partial, "share.o")
	require.Contains(t, concernKinds(judgement), "stale-build")
}
