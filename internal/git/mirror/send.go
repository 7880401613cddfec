package mirror

import (
	"bytes"
	"context"
	"fmt"
	"io"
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

func folder(path string) string              { return "repos/" + repoName(path) + "/" }
func manifestKey(path, commit string) string { return folder(path) + commit + ".json" }
func packKey(path, name string) string       { return folder(path) + name + ".pack" }

// repoName stands for the repository at path, in the store and in the names of its copies.
func repoName(path string) string {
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
	existing, err := store.ReadOrZero[*manifest](ctx, blobs, manifestKey(path, commit))
	if err != nil {
		return err
	}
	if existing != nil && existing.Shape == next.Shape {
		return nil
	}
	bases, err := usableBases(ctx, blobs, repo, path, next.Shape)
	if err != nil {
		return err
	}
	revisions := commit + "\n"
	for _, base := range bases {
		revisions += "^" + base.Commit + "\n"
		next.Packs = append(next.Packs, base.Packs...)
	}
	// A pack is named after all that decides its content.
	name, err := store.Key([]manifest{next, {Commit: revisions}})
	if err != nil {
		return err
	}
	err = blobs.Upload(ctx, packKey(path, name), func(w io.Writer) error { return writePack(ctx, repo, revisions, w) })
	if err != nil {
		return err
	}
	next.Packs = append(next.Packs, name)
	slices.Sort(next.Packs)
	next.Packs = slices.Compact(next.Packs)
	return store.Write(ctx, blobs, manifestKey(path, commit), next)
}

func shapeOf(ctx context.Context, repo *git.Repo) shape {
	ask := func(args ...string) string {
		answer, _ := repo.Output(ctx, args...) // a setting that is not there is empty
		return strings.TrimSpace(string(answer))
	}
	shallow, _ := os.ReadFile(filepath.Join(repo.CommonDir, "shallow")) // a whole clone has no such file
	return shape{
		ObjectFormat: ask("rev-parse", "--show-object-format"),
		Shallow:      string(shallow),
		Name:         ask("config", "user.name"),
		Email:        ask("config", "user.email"),
	}
}

// usableBases returns the manifests that a new pack can build on:
// those of the wanted shape whose commits the repository still has.
func usableBases(ctx context.Context, blobs *store.Store, repo *git.Repo, path string, want shape) ([]manifest, error) {
	manifests, err := store.ReadFolder[manifest](ctx, blobs, folder(path), nil)
	if err != nil {
		return nil, err
	}
	unusable := func(m manifest) bool { return m.Shape != want || !has(ctx, repo, m.Commit) }
	return slices.DeleteFunc(manifests, unusable), nil
}

func writePack(ctx context.Context, repo *git.Repo, revisions string, w io.Writer) error {
	var stderr bytes.Buffer
	cmd := repo.Command(ctx, "pack-objects", "--quiet", "--revs", "--delta-base-offset", "--stdout")
	cmd.Stdin = strings.NewReader(revisions)
	cmd.Stdout = w
	cmd.Stderr = &stderr
	err := cmd.Run()
	if err == nil {
		return nil
	}
	if repo.Partial(ctx) {
		return fault.Setup("%s is a partial clone, which cannot be sent to workers; "+
			"use a whole or a shallow clone, or give its URL as `repo`", repo.Dir)
	}
	return fmt.Errorf("pack %s: %w: %s", repo.Dir, err, bytes.TrimSpace(stderr.Bytes()))
}
