package mirror

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
)

// receivedFolder, inside a copy, has an empty file for each pack that has been added.
const receivedFolder = "received"

// Receive returns this machine's copy of a repository that was sent, after adding what it lacks of a commit.
func Receive(ctx context.Context, dir state.Dir, blobs *store.Store, path, commit string) (*git.Repo, error) {
	if err := git.Check(); err != nil {
		return nil, err
	}
	m, err := store.Read[manifest](ctx, blobs, manifestKey(path, commit))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Setup("the commit %.12s of %s is neither on this machine nor in the store %s; "+
			"put it back, or go on with `resume RUN --repo PATH`, on a machine that has it", commit, path, blobs)
	}
	if err != nil {
		return nil, err
	}
	shapeKey, err := store.Key(m.Shape)
	if err != nil {
		return nil, err
	}
	copyDir := dir.Join(state.Mirrors, repoName(path)+"-"+shapeKey)
	err = state.MakeOnce(ctx, copyDir, func(draft string) error { return initCopy(ctx, draft, m.Shape) })
	if err != nil {
		return nil, err
	}
	lock, err := state.Lock(ctx, copyDir)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	for _, name := range m.Packs {
		if err := addPack(ctx, blobs, packKey(path, name), copyDir); err != nil {
			return nil, err
		}
	}
	return git.Open(ctx, copyDir)
}

// initCopy makes an empty bare repository of the given shape.
func initCopy(ctx context.Context, draft string, s shape) error {
	if err := os.MkdirAll(filepath.Join(draft, receivedFolder), 0o700); err != nil {
		return err
	}
	commands := [][]string{
		{"init", "--quiet", "--bare", "--object-format=" + s.ObjectFormat},
		{"config", "gc.auto", "0"}, // with no refs, every object looks like garbage
	}
	if s.Name != "" && s.Email != "" {
		commands = append(commands,
			[]string{"config", "--", "user.name", s.Name},
			[]string{"config", "--", "user.email", s.Email})
	}
	repo := &git.Repo{Dir: draft}
	for _, args := range commands {
		if _, err := repo.Output(ctx, args...); err != nil {
			return err
		}
	}
	if s.Shallow == "" {
		return nil
	}
	return os.WriteFile(filepath.Join(draft, "shallow"), []byte(s.Shallow), 0o600)
}

// addPack adds a pack to the copy in copyDir, unless it has it. Git checks every object.
func addPack(ctx context.Context, blobs *store.Store, key, copyDir string) error {
	mark := filepath.Join(copyDir, receivedFolder, filepath.Base(key))
	if _, err := os.Stat(mark); err == nil {
		return nil
	}
	unfinished, _ := filepath.Glob(filepath.Join(copyDir, "objects", "pack", "tmp_*"))
	for _, file := range unfinished {
		_ = os.Remove(file) // it only takes up room
	}
	content, err := blobs.Download(ctx, key)
	if err != nil {
		return err
	}
	defer content.Close()
	repo := &git.Repo{Dir: copyDir}
	cmd := repo.Command(ctx, "index-pack", "--stdin")
	cmd.Stdin = content
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("unpack %s: %w: %s", key, err, text.Line(string(output), 400))
	}
	return os.WriteFile(mark, nil, 0o600)
}
