package outline

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the .outline files")

func newParser(t *testing.T) *Parser {
	parser, err := NewParser(t.Context())
	require.NoError(t, err)
	t.Cleanup(parser.Close)
	return parser
}

// samples returns the source files in testdata. Each has its expected outline beside it.
func samples(t *testing.T) map[string][]byte {
	files, err := filepath.Glob("testdata/*.[ch]")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	sources := map[string][]byte{}
	for _, file := range files {
		sources[file], err = os.ReadFile(file)
		require.NoError(t, err)
	}
	return sources
}

// The samples hold what ctags alone gets wrong: it gives no last lines, and misnames what the kernel's macros define.
func TestSamples(t *testing.T) {
	parser := newParser(t)
	for file, source := range samples(t) {
		symbols, err := parser.Parse(t.Context(), LanguageOf(file), source)
		require.NoError(t, err)
		var encoded []byte
		for _, line := range Encode(symbols) {
			encoded = append(encoded, line...)
		}
		require.Equal(t, symbols, slices.Collect(Decode(encoded)))
		var got string
		for _, s := range symbols {
			got += strings.TrimSpace(fmt.Sprintf("%d-%d %s %s %s", s.Start, s.End, s.Kind, s.Name, s.Scope)) + "\n"
		}
		if *update {
			require.NoError(t, os.WriteFile(file+".outline", []byte(got), 0o644))
		}
		want, err := os.ReadFile(file + ".outline")
		require.NoError(t, err)
		require.Equal(t, string(want), got, file)
	}
}

func TestBrokenSourceGivesExtentsWithinTheFile(t *testing.T) {
	parser := newParser(t)
	for file, source := range samples(t) {
		random := rand.New(rand.NewPCG(1, 2))
		for range 300 {
			from := random.IntN(len(source))
			to := from + random.IntN(min(200, len(source)-from))
			broken := slices.Concat(source[:from], source[to:to+random.IntN(len(source)-to)], []byte("\n"))
			symbols, err := parser.Parse(t.Context(), LanguageOf(file), broken)
			require.NoError(t, err)
			for _, s := range symbols {
				lines := []int{1, s.Start, s.Line, s.End, strings.Count(string(broken), "\n")}
				require.IsNonDecreasing(t, lines, "%+v in\n%s", s, broken)
			}
		}
	}
}

func TestADeadProcessIsReplaced(t *testing.T) {
	parser := newParser(t)
	parser.ctags.Close()
	symbols, err := parser.Parse(t.Context(), C, []byte("\ufeffint a;\n"))
	require.NoError(t, err)
	require.Equal(t, []Symbol{{Name: "a", Kind: Variable, Line: 1, Start: 1, End: 1}}, symbols)
}

func TestParseName(t *testing.T) {
	for written, want := range map[string][2]string{
		"struct inode":                          {"", "inode"},
		"#define MAX":                           {"", "MAX"},
		"static char *name(void)":               {"", "name"},
		"walk.isra.0+0x1f/0x80":                 {"", "walk"},
		"__x64_sys_read":                        {"", "sys_read"},
		"__ia32_compat_sys_ioctl":               {"", "compat_sys_ioctl"},
		"ns::List<Pair<int, int>>::push(a::b)":  {"ns::List", "push"},
		"(anonymous namespace)::Pool::~Pool()":  {"Pool", "~Pool"},
		"Box::operator ==(Box const&) const":    {"Box", "operator=="},
		"Box::operator()(int)":                  {"Box", "operator()"},
		"operator_table":                        {"", "operator_table"},
		"Box::operator<(std::vector<int> cons)": {"Box", "operator<"},
	} {
		scope, name := ParseName(written)
		require.Equal(t, want, [2]string{scope, name}, written)
	}
}
