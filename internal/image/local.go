package image

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/klauspost/compress/gzip"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/text"
)

const (
	layoutIndex     = "index.json"
	archiveManifest = "manifest.json"
	// nameAnnotation holds an image's name in a layout.
	nameAnnotation = "org.opencontainers.image.ref.name"
)

func isLayout(folder string) bool {
	info, err := os.Stat(filepath.Join(folder, layoutIndex))
	return err == nil && info.Mode().IsRegular()
}

func findLocal(source string) (*contents, error) {
	file, choice := SplitPath(source)
	info, err := os.Stat(file)
	switch {
	case err != nil:
		return nil, fault.Setup("there is no such file or folder; correct the case's `image`")
	case isLayout(file):
		return findInLayout(file, choice)
	case info.Mode().IsRegular():
		return findInArchive(file, choice, info.Size())
	}
	return nil, fault.Setup("it is neither an archive nor a folder with an %s; "+
		"give an OCI layout, or an archive from `docker save`", layoutIndex)
}

func findInLayout(folder, choice string) (*contents, error) {
	index, err := layout.ImageIndexFromPath(folder)
	if err != nil {
		return nil, err
	}
	list, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	var names []string
	var chosen []v1.Descriptor
	for _, manifest := range list.Manifests {
		given := manifest.Annotations[nameAnnotation]
		if given != "" && !slices.Contains(names, given) {
			names = append(names, given)
		}
		if choice == "" || choice == given {
			chosen = append(chosen, manifest)
		}
	}
	isAnother := func(manifest v1.Descriptor) bool { return manifest.Digest != chosen[0].Digest }
	if choice != "" && len(chosen) == 0 || choice == "" && len(names) > 1 && slices.ContainsFunc(chosen, isAnother) {
		return nil, mustChoose(names)
	}
	return fromIndex(index, chosen, 0)
}

func mustChoose(names []string) error {
	if len(names) == 0 {
		return fault.Setup("its images have no names to choose by; save one image alone, and give just its path")
	}
	return fault.Setup("it holds %s; choose one by writing PATH:NAME", text.Line(strings.Join(names, ", "), 300))
}

func findInArchive(file, choice string, size int64) (*contents, error) {
	open := func() (io.ReadCloser, error) { return openArchive(file) }
	if size > limits.bytes {
		return nil, limits.tooLarge()
	}
	small, err := smallMembers(open, limits.roomFor(size))
	switch {
	case err != nil:
		return nil, err
	case !small[archiveManifest] && small[layoutIndex]:
		return nil, fault.Setup("it is an OCI layout in an archive; unpack it with tar, and give the folder")
	case !small[archiveManifest]:
		return nil, fault.Setup("it has no %s; make it with `docker save`, not `docker export`", archiveManifest)
	}
	images, err := tarball.LoadManifest(open)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(images, func(image tarball.Descriptor) bool { return !small[path.Clean(image.Config)] }) {
		return nil, fmt.Errorf("its configuration is missing, or is over %d MiB", maxMetadata>>20)
	}
	tag, listed, err := chooseImage(images, choice)
	if err != nil {
		return nil, err
	}
	image, err := tarball.Image(open, tag)
	if err != nil {
		return nil, err
	}
	// The library takes it for granted that the two agree.
	if config, err := image.ConfigFile(); err == nil && len(config.RootFS.DiffIDs) != len(listed.Layers) {
		return nil, errLayersDisagree
	}
	return fromImage(image, size)
}

// chooseImage returns no tag for an archive's only image.
func chooseImage(images tarball.Manifest, choice string) (*name.Tag, tarball.Descriptor, error) {
	if choice == "" && len(images) == 1 {
		return nil, images[0], nil
	}
	wanted, _ := name.NewTag(choice) // a bad name matches none
	var names []string
	for _, image := range images {
		for _, given := range image.RepoTags {
			if tag, err := name.NewTag(given); err == nil && tag.Name() == wanted.Name() {
				return &tag, image, nil
			}
			names = append(names, given)
		}
	}
	return nil, tarball.Descriptor{}, mustChoose(names)
}

// smallMembers tells which of an archive's members are plain files that may be read into memory.
func smallMembers(open tarball.Opener, room *room) (map[string]bool, error) {
	const maxMembers = 100_000
	file, err := open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	small := map[string]bool{}
	archive := tar.NewReader(file)
	for range maxMembers {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return small, nil
		}
		if err != nil {
			return nil, fault.Setup("it is not a whole tar archive (%v); make it again with `docker save`", err)
		}
		if err := room.take(header.Size); err != nil {
			return nil, err
		}
		// The library reads the first member of a name.
		member := path.Clean(header.Name)
		if _, seen := small[member]; !seen {
			small[member] = header.Typeflag == tar.TypeReg && header.Size <= maxMetadata
		}
	}
	return nil, fault.Setup("it is a file system and not an image; make it with `docker save`, not `docker export`")
}

// openArchive also takes an archive that has been through gzip.
func openArchive(name string) (io.ReadCloser, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	magic := make([]byte, 2)
	_, _ = file.ReadAt(magic, 0) // whoever reads the file meets the error again
	if !bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		return file, nil
	}
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		file.Close()
		return nil, err
	}
	return readCloser{unzipped, file.Close}, nil
}

type readCloser struct {
	io.Reader
	close func() error
}

func (r readCloser) Close() error { return r.close() }
