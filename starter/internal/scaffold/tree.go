package scaffold

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
)

// tree is what is committed, which is all that a build gets.
type tree struct {
	dir    string
	repo   *git.Repo
	commit string
	paths  []string
	// top holds the text of the files at the top that describe a build.
	top map[string]string
}

// readTree reads a commit, or HEAD if rev is empty.
func readTree(ctx context.Context, folder, rev string) (tree, error) {
	repo, err := git.Open(ctx, folder)
	if err != nil {
		return tree{}, err
	}
	t := tree{dir: repo.Dir, repo: repo, top: map[string]string{}}
	t.commit, err = repo.Resolve(ctx, cmp.Or(rev, "HEAD"))
	if fault.IsSetup(err) && rev == "" {
		return t, fault.Setup("%s has no commit, and only committed files are built; "+
			"commit the code first", repo.Dir)
	}
	if err != nil {
		return t, err
	}
	entries, err := repo.Entries(ctx, t.commit)
	if err != nil {
		return t, err
	}
	for _, entry := range entries {
		if entry.Mode.IsFile() {
			t.paths = append(t.paths, entry.Path)
		}
	}
	buildFiles := []string{"CMakeLists.txt", "meson.build", "configure.ac", "configure.in", "Makefile.in"}
	for _, name := range append(buildFiles, makefiles...) {
		content, _ := repo.ReadFile(ctx, t.commit, name) // most are absent, and count as empty
		t.top[name] = string(content)
	}
	return t, ctx.Err()
}

func (t tree) has(pattern string) bool {
	return slices.ContainsFunc(t.paths, func(file string) bool {
		matched, _ := path.Match(pattern, file) // the patterns are our own
		return matched
	})
}

// matches reports whether one of the files at the top matches a regular expression.
func (t tree) matches(pattern string, files ...string) bool {
	matcher := regexp.MustCompile(pattern)
	return slices.ContainsFunc(files, func(file string) bool { return matcher.MatchString(t.top[file]) })
}

// filesWith returns the files that have a word.
func (t tree) filesWith(ctx context.Context, word string) ([]string, error) {
	output, err := t.repo.Output(ctx, "grep", "-l", "-z", "-I", "-w", "-F", "--no-color", "-e", word, t.commit, "--")
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return nil, nil
	}
	var files []string
	for record := range strings.FieldsFuncSeq(string(output), func(r rune) bool { return r == 0 }) {
		files = append(files, strings.TrimPrefix(record, t.commit+":"))
	}
	return files, err
}

// nearest returns a file whose path ends in name, or nothing. It prefers one under a folder, and then a short path.
func (t tree) nearest(folder, name string) string {
	distance := func(file string) int {
		if strings.HasPrefix(file, folder+"/") {
			return 0
		}
		return 1 + strings.Count(file, "/")
	}
	best := ""
	for _, file := range t.paths {
		if (file == name || strings.HasSuffix(file, "/"+name)) && (best == "" || distance(file) < distance(best)) {
			best = file
		}
	}
	return best
}
