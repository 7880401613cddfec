package image

import (
	"context"
	"io"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/zstd"

	"github.com/code-researcher/code-researcher/internal/store"
)

// The store has each layer once, however many images share it. An image's record is written after its layers.
const layersPrefix = "images/layers/"

func layerKey(digest v1.Hash) string { return layersPrefix + digest.Hex + ".tar.zst" }

func (p Pin) recordKey() string { return "images/" + p.Folder() + ".json" }

// record is a shared image without its layers.
type record struct {
	Config []byte `json:"config"`
	Packed int64  `json:"packed"`
}

// Share puts a layout or an archive in the store, for other machines. It sends only the layers that the store lacks.
// It does nothing for an image in a registry, which each machine fetches for itself.
func (p Pin) Share(ctx context.Context, blobs *store.Store) error {
	if !IsPath(p.Source) {
		return nil
	}
	_, err := store.Once(ctx, blobs, p.recordKey(), func() (record, error) {
		found, err := p.reopen(ctx, blobs)
		if err != nil {
			return record{}, explain(ctx, p.Source, err)
		}
		err = found.upload(ctx, blobs)
		return record{found.rawConfig, found.packed}, explain(ctx, p.Source, err)
	})
	return err
}

func (c *contents) upload(ctx context.Context, blobs *store.Store) error {
	stored, err := blobs.List(ctx, layersPrefix)
	if err != nil {
		return storeError{err}
	}
	return c.eachLayer(func(digest v1.Hash, archive io.Reader) error {
		if slices.Contains(stored, layerKey(digest)) {
			return nil
		}
		source := &errorKeeper{Reader: archive}
		err := blobs.Upload(ctx, layerKey(digest), func(w io.Writer) error { return compress(w, source) })
		if source.err != nil || err == nil {
			return source.err
		}
		return storeError{err}
	})
}

func compress(w io.Writer, archive io.Reader) error {
	encoder, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		return err
	}
	if _, err := io.Copy(encoder, archive); err != nil {
		_ = encoder.Close() // the upload is abandoned
		return err
	}
	return encoder.Close()
}

// errorKeeper tells a failure to read from a failure to write.
type errorKeeper struct {
	io.Reader
	err error
}

func (k *errorKeeper) Read(buffer []byte) (int, error) {
	count, err := k.Reader.Read(buffer)
	if err != io.EOF {
		k.err = err
	}
	return count, err
}

// findShared returns an error that is fs.ErrNotExist for an image that has not been shared.
func findShared(ctx context.Context, blobs *store.Store, p Pin) (*contents, error) {
	shared, err := store.Read[record](ctx, blobs, p.recordKey())
	if err != nil {
		return nil, storeError{err}
	}
	found, err := newContents(shared.Config, shared.Packed)
	if err != nil {
		return nil, err
	}
	for _, digest := range found.config.RootFS.DiffIDs {
		found.layers = append(found.layers, func() (io.ReadCloser, error) { return download(ctx, blobs, digest) })
	}
	return found, nil
}

func download(ctx context.Context, blobs *store.Store, digest v1.Hash) (io.ReadCloser, error) {
	packed, err := blobs.Download(ctx, layerKey(digest))
	if err != nil {
		return nil, storeError{err}
	}
	decoder, err := zstd.NewReader(connection{packed})
	if err != nil {
		_ = packed.Close() // nothing was read
		return nil, err
	}
	return readCloser{decoder, func() error {
		decoder.Close()
		return packed.Close()
	}}, nil
}
