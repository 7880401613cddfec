package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/tools"
)

// tree measures the indexes of code and definitions. It works in a clone that borrows the objects, to add a commit.
func (b *benchmark) tree(ctx context.Context, checkout string) error {
	if _, err := os.Stat(b.binary); err != nil {
		return fmt.Errorf("build the program, or name it with -binary: %w", err)
	}
	clone := filepath.Join(b.scratch, "clone")
	repo, err := shallowClone(ctx, checkout, clone)
	if err != nil {
		return err
	}
	stateDir := state.Dir(filepath.Join(b.scratch, "state"))
	options := tools.Options{Repo: clone, IndexDir: stateDir.Join(state.Indexes)}
	s, err := indexTree(ctx, repo, checkout, options)
	if err != nil {
		return err
	}
	defer s.Close()
	w, err := newWorkload(ctx, s, b.patterns)
	if err != nil {
		return err
	}
	if err := w.searchCode(ctx, s, checkout); err != nil {
		return err
	}
	if err := w.searchDefinitions(ctx, s); err != nil {
		return err
	}
	return b.wholeProcess(ctx, checkout, clone, string(stateDir), w.functions[0].Name)
}

// shallowClone makes a clone whose HEAD is marked shallow. The history index, which is built in the background,
// then holds only that commit's message, and so the figures are those of code alone.
func shallowClone(ctx context.Context, checkout, dir string) (*git.Repo, error) {
	_, err := timed(ctx, "", nil, "git", "clone", "--quiet", "--bare", "--shared", "--", checkout, dir)
	if err != nil {
		return nil, err
	}
	repo, err := git.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	head, err := repo.Resolve(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	return repo, os.WriteFile(filepath.Join(dir, "shallow"), []byte(head+"\n"), 0o600)
}

// indexTree builds the indexes of HEAD and of one more commit, and prints what that took.
func indexTree(ctx context.Context, repo *git.Repo, checkout string, options tools.Options) (*tools.Searcher, error) {
	size, err := textSize(ctx, repo)
	if err != nil {
		return nil, err
	}
	// This is the least that ctags can be asked for: C and C++ only, unsorted, and thrown away.
	ctags, err := timed(ctx, checkout, nil, "ctags", "-R", "--languages=C,C++", "--sort=no", "-f", "-")
	if err != nil {
		return nil, err
	}
	var s *tools.Searcher
	first, peak, err := measureMemory(func() (err error) {
		s, err = tools.Open(ctx, options)
		return err
	})
	if err != nil {
		return nil, err
	}
	disk, err := diskUse(options.IndexDir)
	if err != nil {
		return nil, err
	}
	table("Index of code and definitions", "Result")
	row("Files; load", fmt.Sprintf("%d; %s", len(s.Files()), load()))
	row("ctags -R", ctags)
	row("First index", first)
	row("First index / ctags -R", first.ratio(ctags))
	row("Disk", share(disk, size))
	row("Peak memory", megabytes(peak))

	if options.Commit, err = commitChanges(ctx, repo, s); err != nil {
		return nil, err
	}
	var other *tools.Searcher
	next, err := measure(func() (err error) {
		other, err = tools.Open(ctx, options)
		return err
	})
	if err != nil {
		return nil, err
	}
	row("Another commit, 100 files away", next)
	row("Another commit / first index", next.ratio(first))
	return s, other.Close()
}

// textSize adds up the distinct files that are not binary.
func textSize(ctx context.Context, repo *git.Repo) (size int64, err error) {
	entries, err := repo.Entries(ctx, "HEAD")
	if err != nil {
		return 0, err
	}
	var ids []string
	for _, entry := range entries {
		if entry.Mode.IsFile() {
			ids = append(ids, entry.ID)
		}
	}
	slices.Sort(ids)
	err = repo.Blobs(ctx, slices.Compact(ids), func(_ int, content []byte) error {
		if bytes.IndexByte(content, 0) < 0 {
			size += int64(len(content))
		}
		return nil
	})
	return size, err
}

var cFile = regexp.MustCompile(`^[\w/.+-]+\.(c|cc|cpp)$`)

// commitChanges makes a commit that changes 100 source files, evenly spread, and returns its branch.
func commitChanges(ctx context.Context, repo *git.Repo, s *tools.Searcher) (string, error) {
	const branch = "refs/heads/search-benchmark"
	files := slices.DeleteFunc(s.Files(), func(file string) bool { return !cFile.MatchString(file) })
	changes := min(100, len(files))
	script := bytes.NewBufferString("commit " + branch + "\n")
	script.WriteString("committer A <a@example.org> 1600000000 +0000\ndata 0\nfrom HEAD^0\n")
	for i := range changes {
		file := files[i*len(files)/changes]
		content, err := s.ReadFile(ctx, file)
		if err != nil {
			return "", err
		}
		content = append(content, "\nint added_later;\n"...)
		fmt.Fprintf(script, "M 644 inline %s\ndata %d\n%s\n", file, len(content), content)
	}
	cmd := repo.Command(ctx, "fast-import", "--quiet")
	cmd.Stdin = script
	cmd.Stderr = os.Stderr
	return branch, cmd.Run()
}
