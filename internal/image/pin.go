// Package image finds container images, and unpacks them to be the root of a sandbox. It needs no daemon and no root.
//
// An image is untrusted. It is known by its ID, the digest of its configuration, which in turn has the digest of each
// layer. All of those are checked, so no image can take the place of another.
package image

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/store"
)

// Pin names one image for good. The zero value stands for none.
type Pin struct {
	// Source is the reference as it was given, or the absolute path of a layout or an archive.
	Source string `json:"source"`
	// Digest is that of the manifest for this platform. An archive keeps none, and has the ID in its place.
	Digest string            `json:"digest"`
	ID     string            `json:"id"`
	Env    map[string]string `json:"env,omitempty"`
	// Arch is the processor that the image is for, by Go's name.
	Arch string `json:"arch"`
	// WorkDir is the image's WORKDIR. Commands do not start there.
	WorkDir string `json:"work_dir,omitempty"`
}

// IsZero reports whether the pin names no image.
func (p Pin) IsZero() bool { return p.ID == "" }

// String names the image in a report, without the folders of this machine. It is empty for no image.
func (p Pin) String() string {
	switch {
	case p.IsZero():
		return ""
	case IsPath(p.Source):
		return filepath.Base(p.Source) + "@" + p.Digest
	}
	reference, _, _ := strings.Cut(p.Source, "@")
	return reference + "@" + p.Digest
}

// Folder is the name under which the image is unpacked and shared.
func (p Pin) Folder() string { return strings.TrimPrefix(p.ID, "sha256:") }

// IsPath reports whether a source that has been through Locate is a layout or an archive.
func IsPath(source string) bool { return filepath.IsAbs(source) }

// Locate makes a source absolute if it names a layout or an archive, and leaves a reference as it is.
// A relative path is taken from dir.
func Locate(source, dir string) string {
	if source == "" || IsPath(source) {
		return source
	}
	if reference, found := strings.CutPrefix(source, "docker://"); found {
		return reference
	}
	path := filepath.Join(dir, source)
	file, _ := SplitPath(path)
	info, err := os.Stat(file)
	isThere := err == nil && (info.Mode().IsRegular() || isLayout(file))
	if isThere || looksLikePath(source) {
		return path
	}
	return source
}

func looksLikePath(source string) bool {
	for _, ending := range []string{"/", ".tar", ".tar.gz", ".tgz"} {
		if strings.HasSuffix(source, ending) {
			return true
		}
	}
	return strings.HasPrefix(source, ".")
}

// SplitPath parts PATH:NAME, in which the name chooses among several images. Any other source is all path.
func SplitPath(source string) (path, choice string) {
	if _, err := os.Stat(source); err == nil {
		return source, ""
	}
	for i, character := range source {
		if character != ':' {
			continue
		}
		if _, err := os.Stat(source[:i]); err == nil {
			return source[:i], source[i+1:]
		}
	}
	return source, ""
}

// Check refuses a source that is neither a path nor a reference. It never repeats one that may hold a password.
func Check(source string) error {
	if source == "" || IsPath(source) {
		return nil
	}
	if _, err := name.ParseReference(source); err == nil {
		return nil
	}
	if strings.Contains(strings.Replace(source, "@sha256:", "", 1), "@") {
		return fault.Setup("`image` seems to hold a user's name or a password; " +
			"leave that out, and sign in with `docker login` or `podman login`")
	}
	return fault.Setup("`image` is %q, which is neither a file nor an image's reference; "+
		"give one such as debian:12, an OCI layout's folder, or an archive from `docker save`", source)
}

// Resolve finds what a source names now. It downloads and unpacks no layer.
func Resolve(ctx context.Context, blobs *store.Store, source string) (Pin, error) {
	if err := Check(source); err != nil {
		return Pin{}, err
	}
	resolve := func() (Pin, error) {
		found, err := find(ctx, source)
		if err != nil {
			return Pin{}, explain(ctx, source, err)
		}
		return found.pin(source), nil
	}
	if IsPath(source) || !strings.Contains(source, "@") {
		return resolve()
	}
	// A digest never changes its meaning, so the registry is asked only once.
	key, err := store.Key([]string{source, hostArch})
	if err != nil {
		return Pin{}, err
	}
	return store.Once(ctx, blobs, "images/pins/"+key+".json", resolve)
}

func find(ctx context.Context, source string) (*contents, error) {
	if IsPath(source) {
		return findLocal(source)
	}
	reference, err := name.ParseReference(source)
	if err != nil {
		return nil, err
	}
	return findRemote(ctx, reference)
}

// reopen finds a pinned image again where it came from, or else in the store.
func (p Pin) reopen(ctx context.Context, blobs *store.Store) (*contents, error) {
	if !IsPath(p.Source) {
		reference, err := name.ParseReference(p.Source)
		if err != nil {
			return nil, err
		}
		return p.confirm(findRemote(ctx, reference.Context().Digest(p.Digest)))
	}
	found, err := p.confirm(findLocal(p.Source))
	if err == nil {
		return found, nil
	}
	shared, sharedErr := findShared(ctx, blobs, p)
	if !errors.Is(sharedErr, os.ErrNotExist) {
		return p.confirm(shared, sharedErr)
	}
	return nil, fault.Pause(fault.Setup("%s no longer holds the image %s that the run began with (%v); "+
		"put that image back, or start a new run", p.Source, p.Digest, err))
}

func (p Pin) confirm(found *contents, err error) (*contents, error) {
	if err == nil && found.id != p.ID {
		return nil, fmt.Errorf("it has the image %s", found.id)
	}
	return found, err
}
