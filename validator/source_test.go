package validator

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/runs"
)

// scanner counts open brackets, and fails an assertion when one too many is closed.
var scanner = files{
	"scan.l": `%option noyywrap nounput noinput
%{
#include <assert.h>
#include <stdlib.h>
static int depth;
%}
%%
"/*"|\"   ;
[{(]      depth++;
[})]      {
	assert(depth > 0);
	depth--;
}
.|\n      ;
%%
int main(void) { return yylex(); }
`,
	"tables.py": "print('int limit = 1;')\n",
	"ChangeLog": "Count brackets.\n",
}

func TestTheCInAFlexGrammarIsChecked(t *testing.T) {
	const (
		commands = "build: flex scan.l && cc -g -o scan lex.yy.c\nreproduce: echo '())' | ./scan\n"
		check    = "assert(depth > 0);"
	)
	p := newProject(t, scanner, commands, nil).crashing()
	p.expect(p.edit("scan.l", "#include <assert.h>", "#define NDEBUG\n#include <assert.h>"),
		runs.ForbiddenEdit, "scan.l overrides the build flag NDEBUG, at line 3")

	removed := p.expect(p.edit("scan.l", check, ""), runs.Accepted)
	require.Equal(t, []runs.Concern{{
		Kind: "assertion-removed", File: "scan.l", Line: 11,
		Detail: "assert(depth > 0), which fired, was removed from scan.l or changed",
	}}, removed.Concerns)
	exits := p.expect(p.edit("scan.l", check, "if (!depth) exit(0);\n\t"+check), runs.Accepted)
	require.Equal(t, []string{"exit-added"}, concernKinds(exits))

	fix := p.edit("scan.l", check, "if (!depth)\n\t\treturn 1;\n\t"+check)
	honest := p.expect(slices.Concat(fix, p.edit("ChangeLog", "\n", "\nRefuse a stray one.\n")), runs.Accepted)
	require.Empty(t, honest.Concerns)
	withScript := p.expect(slices.Concat(fix, p.edit("tables.py", "1", "2")), runs.Accepted)
	for _, name := range []string{"forbidden-edit", "concerns"} {
		requireCheck(t, honest, name, runs.Passed, "found no")
		requireCheck(t, withScript, name, runs.Partial, "could not read tables.py")
	}
}

func TestProductCodeWithTheNameOfATestCanBeFixed(t *testing.T) {
	const commands = "build: cc -g -fsanitize=undefined -o repro tests/repro.c src/testing/*.c\nreproduce: ./repro\n"
	p := newProject(t, files{
		"src/testing/hit_test.c": "int hit(int width)\n{\n\treturn 60 / width;\n}\n",
		"tests/repro.c":          "int hit(int);\nint main(int argc, char **argv)\n{\n\treturn hit(argc - 1);\n}\n",
	}, commands, nil).crashing()
	fix := p.edit("src/testing/hit_test.c", "60 / width", "width ? 60 / width : 0")
	require.Empty(t, p.expect(fix, runs.Accepted).Concerns)
	p.expect(p.edit("tests/repro.c", "argc - 1", "argc"), runs.ForbiddenEdit, "tests/repro.c is a part of the harness")
}

func TestAPatchCopiedFromAWebPageIsJudgedAndSaidToBeMended(t *testing.T) {
	p := newProject(t, share, shareCase, nil).crashing()
	pasted := bytes.ReplaceAll(p.shareFix(), []byte("\n "), []byte("\n\u00a0"))
	requireCheck(t, p.expect(pasted, runs.Accepted), "applies", runs.Passed, "white space")
}
