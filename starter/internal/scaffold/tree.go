package scaffold

import (
	"context"
	"path"
	"regexp"
	"slices"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
)

// tree is what is committed, which is all that a build gets.
type tree struct {
	dir   string
	paths []string
	// top holds the text of the files at the top that describe a build.
	top map[string]string
}

func readTree(ctx context.Context, folder string) (tree, error) {
	repo, err := git.Open(ctx, folder)
	if err != nil {
		return tree{}, err
	}
	t := tree{dir: repo.Dir, top: map[string]string{}}
	commit, err := repo.Resolve(ctx, "HEAD")
	if fault.IsSetup(err) {
		return t, fault.Setup("%s has no commit, and only committed files are built; "+
			"commit the code first", repo.Dir)
	}
	if err != nil {
		return t, err
	}
	entries, err := repo.Entries(ctx, commit)
	if err != nil {
		return t, err
	}
	for _, entry := range entries {
		t.paths = append(t.paths, entry.Path)
	}
	buildFiles := []string{"CMakeLists.txt", "meson.build", "configure.ac", "configure.in", "Makefile.in"}
	for _, name := range append(buildFiles, makefiles...) {
		content, _ := repo.ReadFile(ctx, commit, name) // most are absent, and count as empty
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
