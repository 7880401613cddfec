package csource

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestScanKeepsWhatIsCompiled(t *testing.T) {
	file := Scan("a /* b\nc */ \"d // e\" // f\r\n#if 0\ng\n#elif X\nh\n#else\ni\n#endif\n#define J k\\\r\nl\n'\"' m")
	require.Equal(t, `a "d // e" h i '"' m`, file.Code.String())
	require.Equal(t, "define J kl", file.Directives[len(file.Directives)-1].String())
	require.Equal(t, `'"' m`, file.Code.Lines(12, 12).String())
	require.NotEqual(t, file.Code[2].Arm, file.Code[3].Arm)
}

func TestConstantConditions(t *testing.T) {
	for condition, want := range map[string]truth{
		"1": always, "!0": always, "(true)": always, "a || 1": always, "a || !a": always,
		"unlikely(1 == 1)": always,
		"0x0":              never, "a && NULL": never, "1 != 1": never,
		"a": unknown, "a || 0": unknown, "(a) + (1)": unknown, "!a == 0": unknown, "f(1)": unknown,
	} {
		require.Equal(t, want, evaluate(Scan(condition).Code), condition)
	}
}

func TestBrokenSourceIsSurvived(t *testing.T) {
	pieces := strings.Split("{ } ( ) ; : if else do while case return a 0 ! || "+
		"\" ' /* \\ \n # #if #else #endif delete", " ")
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		source := "f() { "
		for range random.IntN(14) {
			source += pieces[random.IntN(len(pieces))] + " "
		}
		require.NotPanics(t, func() {
			code := Scan(source).Code
			for _, statement := range append(Statements(code), Fragment(code[min(4, len(code)):])...) {
				require.NotEmpty(t, statement.Tokens)
				statement.Calls()
			}
		}, source)
	}
}
