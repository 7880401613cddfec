package image

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/text"
)

const hostArch = runtime.GOARCH

var errLayersDisagree = errors.New("its manifest and its configuration disagree about its layers")

// contents is an image that has been found, and whose layers have not been read.
type contents struct {
	id, digest string
	rawConfig  []byte
	config     *v1.ConfigFile
	// layers open the archives of config.RootFS.DiffIDs, uncompressed.
	layers []func() (io.ReadCloser, error)
	// packed is the number of bytes that the layers take where they are kept.
	packed int64
}

// newContents reads a configuration, and refuses one that cannot run here.
func newContents(rawConfig []byte, packed int64) (*contents, error) {
	if packed > limits.bytes {
		return nil, limits.tooLarge()
	}
	config, err := v1.ParseConfigFile(bytes.NewReader(rawConfig))
	if err != nil {
		return nil, fmt.Errorf("its configuration cannot be read: %w", err)
	}
	if platform := (v1.Platform{OS: config.OS, Architecture: config.Architecture}); !runsHere(platform) {
		return nil, wrongPlatform(platform.String())
	}
	if count := len(config.RootFS.DiffIDs); count == 0 || count > maxLayers {
		return nil, fmt.Errorf("it has %d layers, and may have from 1 to %d", count, maxLayers)
	}
	if slices.ContainsFunc(config.Config.Env, func(pair string) bool { return strings.Contains(pair, "\x00") }) {
		return nil, errors.New("a variable of its environment holds a zero byte")
	}
	id := fmt.Sprintf("sha256:%x", sha256.Sum256(rawConfig))
	return &contents{id: id, digest: id, rawConfig: rawConfig, config: config, packed: packed}, nil
}

// runsHere gives the benefit of the doubt to a platform that is not stated.
func runsHere(platform v1.Platform) bool {
	return cmp.Or(platform.OS, "linux") == "linux" && cmp.Or(platform.Architecture, hostArch) == hostArch
}

func wrongPlatform(platforms string) error {
	return fault.Setup("it is for %s, and this machine is linux/%s; use an image for this machine",
		text.Line(platforms, 200), hostArch)
}

// fromManifest takes an image of a registry or a layout.
func fromManifest(image v1.Image) (*contents, error) {
	manifest, err := image.Manifest()
	if err != nil {
		return nil, err
	}
	var packed int64
	for _, part := range append([]v1.Descriptor{manifest.Config}, manifest.Layers...) {
		if len(part.URLs) > 0 {
			return nil, errors.New("a part of it is to be fetched from another address")
		}
		if part.Size < 0 {
			return nil, errors.New("a part of it has a size below zero")
		}
		if part.Size > limits.bytes-packed {
			return nil, limits.tooLarge()
		}
		packed += part.Size
	}
	if manifest.Config.Size > maxMetadata {
		return nil, errHugeMetadata
	}
	found, err := fromImage(image, packed)
	if err != nil {
		return nil, err
	}
	digest, err := image.Digest()
	found.digest = digest.String()
	return found, err
}

func fromImage(image v1.Image, packed int64) (*contents, error) {
	rawConfig, err := image.RawConfigFile()
	if err != nil {
		return nil, err
	}
	found, err := newContents(rawConfig, packed)
	if err != nil {
		return nil, err
	}
	layers, err := image.Layers()
	if err != nil {
		return nil, err
	}
	if len(layers) != len(found.config.RootFS.DiffIDs) {
		return nil, errLayersDisagree
	}
	for _, layer := range layers {
		found.layers = append(found.layers, layer.Uncompressed)
	}
	return found, nil
}

// fromIndex takes the first image for this machine among those of an index.
func fromIndex(index v1.ImageIndex, manifests []v1.Descriptor, depth int) (*contents, error) {
	const maxDepth = 4
	var others []string
	for _, manifest := range manifests {
		switch {
		case manifest.Platform != nil && !runsHere(*manifest.Platform):
			others = append(others, manifest.Platform.String())
		case manifest.Size > maxMetadata:
			return nil, errHugeMetadata
		case manifest.MediaType.IsImage():
			image, err := index.Image(manifest.Digest)
			if err != nil {
				return nil, err
			}
			return fromManifest(image)
		case manifest.MediaType.IsIndex() && depth < maxDepth:
			inner, err := index.ImageIndex(manifest.Digest)
			if err != nil {
				return nil, err
			}
			return fromWholeIndex(inner, depth+1)
		}
	}
	if len(others) > 0 {
		return nil, wrongPlatform(strings.Join(others, ", "))
	}
	return nil, errors.New("its index lists no image")
}

func fromWholeIndex(index v1.ImageIndex, depth int) (*contents, error) {
	list, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	return fromIndex(index, list.Manifests, depth)
}

func (c *contents) pin(source string) Pin {
	pin := Pin{Source: source, Digest: c.digest, ID: c.id, Arch: hostArch, WorkDir: c.config.Config.WorkingDir}
	for _, pair := range c.config.Config.Env {
		variable, value, found := strings.Cut(pair, "=")
		if !found || variable == "" {
			continue
		}
		if pin.Env == nil {
			pin.Env = map[string]string{}
		}
		pin.Env[variable] = value
	}
	return pin
}

// eachLayer gives use the layers in order. A layer's stream fails, and does not end, unless it is the one that the
// configuration names and is within the limits.
func (c *contents) eachLayer(use func(digest v1.Hash, archive io.Reader) error) error {
	room := limits.roomFor(c.packed)
	for i, digest := range c.config.RootFS.DiffIDs {
		archive, err := c.layers[i]()
		if err != nil {
			return err
		}
		err = use(digest, &checkedReader{archive: archive, want: digest, sum: sha256.New(), room: room})
		_ = archive.Close() // it was only read
		if err != nil {
			return err
		}
	}
	return nil
}
