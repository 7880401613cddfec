package ossfuzz

import (
	"context"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/filekind"
	"github.com/code-researcher/code-researcher/internal/git"
)

const (
	// sampleSize is how many of a repository's files are looked for in each folder of the image.
	sampleSize = 200
	// searchDepth is how far below $SRC a clone may lie.
	searchDepth = 3
)

// repository is the user's code, at the case's commit.
type repository struct {
	// location is the top folder or a URL.
	location string
	paths    []string
}

func isURL(location string) bool {
	return strings.Contains(location, "://") || strings.Contains(location, "@") && !exists(location)
}

func openRepository(ctx context.Context, opened config.State, location, commit string) (repository, error) {
	if !isURL(location) {
		repo, err := git.Open(ctx, location)
		if err != nil {
			return repository{}, err
		}
		location = repo.Dir
	}
	pinned, err := config.Case{Repo: location, Commit: commit}.Pin(ctx, opened.Dir, opened.Blobs)
	if err != nil {
		return repository{}, err
	}
	repo, err := opened.Repository(ctx, pinned)
	if err != nil {
		return repository{}, err
	}
	entries, err := repo.Entries(ctx, pinned.Commit)
	r := repository{location: location}
	for _, entry := range entries {
		r.paths = append(r.paths, entry.Path)
	}
	return r, err
}

// spread returns at most so many of the items, taken at even steps.
func spread[T any](items []T, most int) []T {
	if len(items) <= most {
		return items
	}
	taken := make([]T, most)
	for i := range taken {
		taken[i] = items[i*len(items)/most]
	}
	return taken
}

// copiesOf returns the folders of the image that hold at least half of a repository's C and C++ files, with the
// likeliest first. Files tell more than remotes do: the user's may be a fork, and the image's copy need be no clone.
func (m projectImage) copiesOf(repo repository, project string) ([]string, error) {
	root, err := os.OpenRoot(m.files.Root())
	if err != nil {
		return nil, err
	}
	defer root.Close()
	isOther := func(file string) bool { return filekind.ByName(file) != filekind.C }
	sample := spread(slices.DeleteFunc(slices.Clone(repo.paths), isOther), sampleSize)
	shares := map[string]int{}
	var copies []string
	for _, folder := range m.folders(root) {
		shares[folder] = countPresent(root, folder, sample)
		if shares[folder] > 0 && 2*shares[folder] >= len(sample) {
			copies = append(copies, folder)
		}
	}
	// Of two branches of one project, the Dockerfile works in the main one, or names it after the project.
	hints := func(folder string) int {
		switch {
		case strings.HasPrefix(m.workDir()+"/", folder+"/"):
			return 2
		case strings.EqualFold(path.Base(folder), project):
			return 1
		}
		return 0
	}
	slices.SortStableFunc(copies, func(a, b string) int {
		return (hints(b)-hints(a))*sampleSize/4 + shares[b] - shares[a]
	})
	return copies, nil
}

// folders returns those in which a repository may lie: the upper ones of $SRC, and WORKDIR with those above it.
func (m projectImage) folders(root *os.Root) []string {
	var folders []string
	top := strings.TrimPrefix(m.src(), "/")
	_ = fs.WalkDir(root.FS(), top, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil //nolint:nilerr // what cannot be read is left out
		}
		if entry.Name() == ".git" || strings.Count(name[len(top):], "/") > searchDepth {
			return fs.SkipDir
		}
		folders = append(folders, "/"+name)
		return nil
	})
	for folder := m.workDir(); folder != "/"; folder = path.Dir(folder) {
		if !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}

// countPresent gives up once half of the files are missing.
func countPresent(root *os.Root, folder string, files []string) int {
	present := 0
	for i, file := range files {
		if _, err := root.Lstat(path.Join(".", folder, file)); err == nil {
			present++
		}
		if missing := i + 1 - present; 2*missing > len(files) {
			return 0
		}
	}
	return present
}

// findCheckout returns the folder of the image that the user's repository takes the place of.
func (s *starting) findCheckout(repo repository) (string, error) {
	copies, err := s.image.copiesOf(repo, s.definition.name)
	if err != nil {
		return "", err
	}
	if s.Checkout != "" {
		chosen := path.Clean(s.Checkout)
		if !path.IsAbs(chosen) {
			chosen = path.Join(s.image.src(), chosen)
		}
		if len(copies) > 0 && !slices.Contains(copies, chosen) {
			return "", fault.Setup("the image has the repository at %s, so a patch at %s would never be built; "+
				"correct --checkout", strings.Join(copies, " and "), chosen)
		}
		return chosen, nil
	}
	if len(copies) == 0 {
		return "", fault.Setup("no folder of the image's %s holds the files of %s; name the project's own "+
			"repository, or say with --checkout where build.sh expects this one", s.image.src(), repo.location)
	}
	if len(copies) > 1 {
		s.warn("patches go to %s, but the image also has the repository's files at %s; "+
			"if the target is built from those, give --checkout", copies[0], strings.Join(copies[1:], " and "))
	}
	return copies[0], nil
}

// findRepository returns the repository that the user has named. Without one, it takes the one that holds a
// ClusterFuzzLite folder, the working folder's if the image has a copy of it, or else the project's main_repo.
func (s *starting) findRepository(ctx context.Context) (repository, error) {
	switch {
	case s.Repo != "":
		return openRepository(ctx, s.state, s.Repo, s.Commit)
	case s.definition.isLite:
		return openRepository(ctx, s.state, s.definition.context, s.Commit)
	}
	if here, err := openRepository(ctx, s.state, ".", ""); err == nil {
		if copies, _ := s.image.copiesOf(here, s.definition.name); len(copies) > 0 {
			return openRepository(ctx, s.state, ".", s.Commit)
		}
	}
	if !isURL(s.definition.MainRepo) {
		return repository{}, fault.Setup("the working folder is not the project's repository, and project.yaml " +
			"has no main_repo; name your clone, as in `init ~/src/NAME --oss-fuzz DIR`")
	}
	s.say("Fetching %s.", s.definition.MainRepo)
	return openRepository(ctx, s.state, s.definition.MainRepo, s.Commit)
}
