// Package demo holds the bundled case: stencil, a small C program with a use after free that its
// history explains.
package demo

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
)

// head is the commit that the history ends in. Recorded replies cite commits by id, so a change to
// the history needs a new recording.
const head = "8a332b053ac663d087dea5ff5402696d528271f3"

//go:embed case history
var bundle embed.FS

// LayOut writes the repository dir/src, with the case file and its input beside it.
// It may be repeated on one folder, even by several processes at once.
func LayOut(ctx context.Context, dir string) (caseFile string, err error) {
	if err := git.Check(); err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	if err := placeRepository(ctx, filepath.Join(dir, "src")); err != nil {
		return "", err
	}
	err = eachFile("case", func(name string, content []byte) error {
		return renameio.WriteFile(filepath.Join(dir, name), content, 0o644)
	})
	return filepath.Join(dir, "case.yaml"), err
}

// placeRepository builds the repository beside src and renames it into place.
// If src is there already, it must be the same repository.
func placeRepository(ctx context.Context, src string) error {
	draft, err := os.MkdirTemp(filepath.Dir(src), ".src-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	if err := replayHistory(ctx, draft); err != nil {
		return err
	}
	if err := os.Rename(draft, src); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if isDemoRepository(ctx, src) {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fault.Setup("%s holds something other than the demo's repository; move it away", src)
}

func isDemoRepository(ctx context.Context, dir string) bool {
	repo, err := git.Open(ctx, dir)
	if err != nil {
		return false
	}
	id, err := repo.Resolve(ctx, "HEAD")
	return err == nil && id == head
}

func replayHistory(ctx context.Context, dir string) error {
	var mailbox []byte
	err := eachFile("history", func(_ string, content []byte) error {
		mailbox = append(mailbox, content...)
		return nil
	})
	if err != nil {
		return err
	}
	err = runGit(ctx, dir, nil, "init", "--template=", "--object-format=sha1", "--initial-branch=main")
	if err != nil {
		return err
	}
	return runGit(ctx, dir, mailbox, "-c", "maintenance.auto=false", "am", "--committer-date-is-author-date")
}

// runGit runs without a home folder or any settings, which could change the commits' ids.
func runGit(ctx context.Context, dir string, input []byte, args ...string) error {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = dir
	cmd.Stdin = bytes.NewReader(input)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1",
		"GIT_COMMITTER_NAME=Mara Lindqvist", "GIT_COMMITTER_EMAIL=mara@example.org",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("making the demo's repository: %w: %s", err, bytes.TrimSpace(out))
	}
	return nil
}

// eachFile visits a folder of the bundle in the order of its names.
func eachFile(folder string, visit func(name string, content []byte) error) error {
	entries, err := bundle.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		content, err := bundle.ReadFile(folder + "/" + entry.Name())
		if err != nil {
			return err
		}
		if err := visit(entry.Name(), content); err != nil {
			return err
		}
	}
	return nil
}
