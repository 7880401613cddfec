package mirror

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/store"
)

// manifest lists the packs that together hold a commit and its ancestors.
type manifest struct {
	Commit string   `json:"commit"`
	Shape  shape    `json:"shape"`
	Packs  []string `json:"packs"`
}

// shape is what a copy needs besides objects. Only commits of one shape share packs, or a copy.
type shape struct {
	ObjectFormat string `json:"object_format"`
	// Shallow lists the commits whose parents the repository lacks, as git's own file does.
	Shallow string `json:"shallow,omitempty"`
	// Name and Email are those of the user, who is the author of patches.
	Name  string `json:"name,omitempty"`
	Email string `json:"email,omitempty"`
}

func folder(path string) string { return "repos/" + SharedName(path) + "/" }

// SharedName is how the names of all copies of the repository at path begin.
func SharedName(path string) string {
	name, _ := store.Key(path) // a string always encodes
	return name
}

// Send stores what the store lacks of a commit and its ancestors. path is the name that Receive will be given.
func Send(ctx context.Context, blobs *store.Store, path, commit string) error {
	repo, err := git.Open(ctx, path)
	if err != nil {
		return err
	}
	next := manifest{Commit: commit, Shape: shapeOf(ctx, repo)}
	key := folder(path) + commit + ".json"
	if sent, err := store.Read[manifest](ctx, blobs, key); err == nil && sent.Shape == next.Shape {
		return nil
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	bases, err := sentBefore(ctx, blobs, repo, path, next.Shape)
	if err != nil {
		return err
	}
	revisions := commit + "\n"
	for _, base := range bases {
		revisions, next.Packs = revisions+"^"+base.Commit+"\n", append(next.Packs, base.Packs...)
	}
	name, err := store.Key([]manifest{next, {Commit: revisions}})
	if err != nil {
		return err
	}
	if err := blobs.Upload(ctx, folder(path)+name+".pack", func(to io.Writer) error { return pack(ctx, repo, revisions, to) }); err != nil {
		return err
	}
	next.Packs = slices.Compact(slices.Sorted(slices.Values(append(next.Packs, name))))
	return store.Write(ctx, blobs, key, next)
}

func shapeOf(ctx context.Context, repo *git.Repo) shape {
	ask := func(args ...string) string {
		answer, _ := repo.Output(ctx, args...) // a setting that is not there is empty
		return strings.TrimSpace(string(answer))
	}
	shallow, _ := os.ReadFile(filepath.Join(repo.CommonDir, "shallow")) // a whole clone has no such file
	return shape{ask("rev-parse", "--show-object-format"), string(shallow), ask("config", "user.name"), ask("config", "user.email")}
}

// sentBefore returns the manifests of the commits that a new pack can build on: those that the repository still has.
func sentBefore(ctx context.Context, blobs *store.Store, repo *git.Repo, path string, like shape) (bases []manifest, err error) {
	keys, err := blobs.List(ctx, folder(path))
	for _, key := range keys {
		if !strings.HasSuffix(key, ".json") {
			continue
		}
		sent, err := store.Read[manifest](ctx, blobs, key)
		if err != nil {
			return nil, err
		}
		if _, err := repo.Resolve(ctx, sent.Commit); err == nil && sent.Shape == like {
			bases = append(bases, sent)
		}
	}
	return bases, err
}

func pack(ctx context.Context, repo *git.Repo, revisions string, to io.Writer) error {
	var complaint bytes.Buffer
	git := repo.Command(ctx, "pack-objects", "--quiet", "--revs", "--delta-base-offset", "--stdout")
	git.Stdin, git.Stdout, git.Stderr = strings.NewReader(revisions), to, &complaint
	switch err := git.Run(); {
	case err == nil:
		return nil
	case repo.Partial(ctx):
		return fault.Setup("%s is a partial clone, which cannot be sent to workers; use a whole or a shallow clone, or give its URL as `repo`", repo.Dir)
	default:
		return fmt.Errorf("pack %s: %w: %s", repo.Dir, err, bytes.TrimSpace(complaint.Bytes()))
	}
}
