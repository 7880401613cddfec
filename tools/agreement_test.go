package tools

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/git/gittest"
)

// author makes a random history with merges, renames, deletions, binary files and huge commits.
type author struct {
	*rand.Rand
	t     *testing.T
	repo  *gittest.Repo
	paths int // how many have been made up
}

func (a *author) oneOf(choices ...string) string { return choices[a.IntN(len(choices))] }

func (a *author) name() string {
	return fmt.Sprintf("%s_%d", a.oneOf("ring", "Lock", "page", "free"), a.IntN(40))
}

// lines also writes what could pass for the parts of a diff.
func (a *author) lines(n int) string {
	var out strings.Builder
	for range n {
		start := a.oneOf("", "\t", "++ ", "-- ", "@@ ", "diff --git ", "rename to ")
		fmt.Fprintf(&out, "%s%s(%s)%s\n", start, a.name(), a.name(), a.oneOf(";", " {", ""))
	}
	return out.String()
}

func (a *author) path() string {
	a.paths++
	folder := a.oneOf("", "fs/", "fs/ext/", "a b/", `q"é\/`, "x b/")
	return fmt.Sprintf("%s%d%s", folder, a.paths, a.oneOf(".c", ".h", ".txt"))
}

func (a *author) change() {
	existing := strings.Split(strings.TrimSuffix(a.repo.Git("ls-files", "-z"), "\x00"), "\x00")
	path := a.oneOf(existing...)
	old := filepath.Join(a.repo.Dir, path)
	content, err := os.ReadFile(old)
	require.NoError(a.t, err)
	require.NoError(a.t, os.Remove(old))
	edited := strings.Join(slices.Delete(strings.SplitAfter(string(content), "\n"), 0, 1), "") + a.lines(2)
	files := map[string]string{path: edited}
	switch a.IntN(8) {
	case 0:
		files = map[string]string{a.path(): string(content)}
	case 1:
		files = map[string]string{a.path(): edited}
	case 2:
		files = map[string]string{a.path(): a.lines(10) + "no_newline"}
	case 3:
		binary := a.path()
		files[a.path()] = ""
		files[binary] = "\x00" + a.lines(3)
	}
	a.repo.Commit(a.lines(2), files)
}

func (a *author) write() {
	a.repo.Commit("root", map[string]string{a.path(): a.lines(20), a.path(): a.lines(20)})
	for round := range 3 {
		for range 6 {
			a.change()
		}
		a.repo.Git("checkout", "--quiet", "-B", "side", "HEAD~2")
		huge := map[string]string{a.path(): strings.Repeat("filler that spans several blocks\n", 4000) + a.lines(3)}
		for range 60 * (round % 2) {
			huge[a.path()] = a.lines(2)
		}
		a.repo.Commit("huge", huge)
		a.repo.Git("checkout", "--quiet", "main")
		a.repo.Git("merge", "--quiet", "--message", "merge "+a.name(), "side")
	}
}

// pattern returns one expression in our dialect, then git's options and its spelling there.
func (a *author) pattern() (ours string, options []string, posix string) {
	ours = a.oneOf(
		a.name()+`\b`, a.name()+`\(|\(`+a.name(), a.name()+`.*ring`, `^\s+`+a.name(), `^(\+\+|--|@@) `+a.name(),
		`_3\d\) \{$`, `^[a-z]{4}_\d\(\w+\)$`, `no_newline$`, `absent`, "^diff --git "+a.name(),
	)
	options = []string{"-E"}
	posix = strings.ReplaceAll(ours, `\d`, "[0-9]")
	if a.IntN(3) == 0 {
		return "(?i)" + ours, append(options, "-i"), posix
	}
	return ours, options, posix
}

// search_code must read all text, since ctags finds nothing in assembly, in Kconfig or under #if 0.
func TestSearchesAgreeWithGit(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			a := &author{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, repo: gittest.New(t, t.TempDir())}
			a.write()
			index := t.TempDir()
			found := 0
			for _, commit := range []string{"main~8", "main", "side"} {
				s := openAt(t, a.repo.Dir, commit, index)
				for range 10 {
					found += a.compare(s, commit)
				}
			}
			require.Greater(t, found, 30, "the patterns match too little to prove anything")
		})
	}
}

// compare checks one random pattern against git grep and git log, and returns the lesser number of results.
func (a *author) compare(s *Searcher, commit string) (found int) {
	ours, options, posix := a.pattern()
	var lines []string
	grepArgs := slices.Concat([]string{"grep", "-Inz"}, options, []string{"-e", posix, commit})
	grep, _ := s.repo.Output(a.t.Context(), grepArgs...) // it fails when nothing matches
	for line := range strings.Lines(string(grep)) {
		fields := strings.Split(strings.TrimPrefix(line, commit+":"), "\x00")
		lines = append(lines, fields[0]+":"+fields[1])
	}
	everything := Scope{Results: 100_000}
	require.ElementsMatch(a.t, lines, places(ask(a.t, s, everything, "search_code", ours).Matches), ours)

	var want, got []string
	for _, filter := range []string{"-G" + posix, "--grep=" + posix} {
		logArgs := slices.Concat([]string{"log", "--format=%H", filter}, options, []string{commit})
		want = append(want, strings.Fields(a.repo.Git(logArgs...))...)
	}
	for _, c := range ask(a.t, s, everything, "search_commits", ours).Commits {
		got = append(got, c.ID)
	}
	slices.Sort(want)
	require.ElementsMatch(a.t, slices.Compact(want), got, ours)
	return min(len(lines), len(got))
}

func TestChangesAreFiledUnderTheirPath(t *testing.T) {
	repo := gittest.New(t, t.TempDir())
	body := strings.Repeat("a line that stays\n", 20)
	paths := []string{"a b/c.c", "tab\t\"é\".c", "x b/x"}
	for _, path := range paths {
		repo.Commit("add", map[string]string{path: body + path + "\nadded\n"})
	}
	repo.Git("mv", paths[0], "moved.c")
	files := map[string]string{"moved.c": body + "renamed\n"}
	for i := range 2 * filesPerCommit {
		files[fmt.Sprint(i)] = fmt.Sprintln(i)
	}
	s := openAt(t, repo.Dir, repo.Commit("move", files), t.TempDir())
	for _, path := range paths {
		require.Len(t, ask(t, s, Scope{}, "search_commits", "added", path).Commits, 1, path)
	}
	shown := ask(t, s, Scope{}, "search_commits", "renamed", "moved.c").Text
	require.Contains(t, shown, "rename from a b/c.c\n")
	require.Contains(t, shown, "[8 other files changed; see show_commit(")
}
