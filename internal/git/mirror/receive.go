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

// received is the folder, in a copy, with an empty file for each pack that it has taken in.
const received = "received"

// Receive returns this machine's copy of a repository that was sent, after adding what it lacks of a commit.
func Receive(ctx context.Context, dir state.Dir, blobs *store.Store, path, commit string) (*git.Repo, error) {
	sent, err := store.Read[manifest](ctx, blobs, folder(path)+commit+".json")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Setup("the commit %.12s of %s is neither on this machine nor in the store %s; "+
			"go on where the run was started, or start it again with --detach", commit, path, blobs)
	} else if err != nil {
		return nil, err
	}
	kind, err := store.Key(sent.Shape)
	if err != nil {
		return nil, err
	}
	home := dir.Join(state.Mirrors, SharedName(path)+"-"+kind)
	if err := state.MakeOnce(ctx, home, func(draft string) error { return create(ctx, draft, sent.Shape) }); err != nil {
		return nil, err
	}
	lock, err := state.Lock(ctx, home)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	for _, name := range sent.Packs {
		if err := takeIn(ctx, blobs, folder(path)+name+".pack", home); err != nil {
			return nil, err
		}
	}
	return git.Open(ctx, home)
}

func create(ctx context.Context, draft string, like shape) error {
	if err := os.MkdirAll(filepath.Join(draft, received), 0o700); err != nil {
		return err
	}
	// The copy has no refs, so git must never tidy it.
	commands := [][]string{{"init", "--quiet", "--bare", "--object-format=" + like.ObjectFormat}, {"config", "gc.auto", "0"}}
	if like.Name != "" && like.Email != "" {
		commands = append(commands, []string{"config", "--", "user.name", like.Name}, []string{"config", "--", "user.email", like.Email})
	}
	for _, args := range commands {
		if _, err := (&git.Repo{Dir: draft}).Output(ctx, args...); err != nil {
			return err
		}
	}
	if like.Shallow == "" {
		return nil
	}
	return os.WriteFile(filepath.Join(draft, "shallow"), []byte(like.Shallow), 0o600)
}

// takeIn adds a pack to the copy in home, unless it has it. Git checks every object.
func takeIn(ctx context.Context, blobs *store.Store, key, home string) error {
	mark := filepath.Join(home, received, filepath.Base(key))
	if _, err := os.Stat(mark); err == nil {
		return nil
	}
	unfinished, _ := filepath.Glob(filepath.Join(home, "objects", "pack", "tmp_*"))
	for _, file := range unfinished {
		_ = os.Remove(file) // it only takes up room
	}
	content, err := blobs.Download(ctx, key)
	if err != nil {
		return err
	}
	defer content.Close()
	git := (&git.Repo{Dir: home}).Command(ctx, "index-pack", "--stdin")
	git.Stdin = content
	if output, err := git.CombinedOutput(); err != nil {
		return fmt.Errorf("unpack %s: %w: %s", key, err, text.Line(string(output), 400))
	}
	return os.WriteFile(mark, nil, 0o600)
}
