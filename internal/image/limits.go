package image

import (
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/dustin/go-humanize"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/code-researcher/code-researcher/internal/fault"
)

const (
	// maxMetadata bounds a manifest or a configuration, which is read into memory. Registries take no more.
	maxMetadata = 4 << 20
	// maxLayers is four times what Docker can run.
	maxLayers = 512
)

var errHugeMetadata = fmt.Errorf("its manifest or its configuration is over %d MiB", maxMetadata>>20)

// sizeLimits bound the layers of an image, taken together.
type sizeLimits struct {
	bytes, entries int64
	// Beyond its first freeBytes, an image may unpack to ratio times its packed size. Real ones reach about 4.
	freeBytes, ratio int64
}

// limits is a variable so that tests can lower it.
var limits = sizeLimits{bytes: 32 << 30, entries: 2_000_000, freeBytes: 1 << 30, ratio: 100}

func (l sizeLimits) tooLarge() error {
	return fault.Setup("it is over the limit of %s; use a smaller image", humanize.IBytes(uint64(l.bytes)))
}

func (l sizeLimits) tooManyEntries() error {
	return fault.Setup("it has over %s files; use a smaller image", humanize.Comma(l.entries))
}

// room is the number of bytes that may still be unpacked, with the error for going past it.
type room struct {
	left     int64
	exceeded error
}

func (l sizeLimits) roomFor(packed int64) *room {
	if left := l.freeBytes + l.ratio*packed; left < l.bytes {
		return &room{left, fault.Setup("it unpacks to over %d times its size, as a decompression bomb does; "+
			"take its huge files out", l.ratio)}
	}
	return &room{l.bytes, l.tooLarge()}
}

func (r *room) take(bytes int64) error {
	if bytes > r.left {
		return r.exceeded
	}
	r.left -= bytes
	return nil
}

// checkedReader reads one layer.
type checkedReader struct {
	archive io.Reader
	want    v1.Hash
	sum     hash.Hash
	room    *room
}

func (r *checkedReader) Read(buffer []byte) (int, error) {
	count, err := r.archive.Read(buffer)
	if err := r.room.take(int64(count)); err != nil {
		return 0, err
	}
	r.sum.Write(buffer[:count])
	if errors.Is(err, io.EOF) && fmt.Sprintf("sha256:%x", r.sum.Sum(nil)) != r.want.String() {
		return count, fmt.Errorf("its layer %s does not match its digest", r.want)
	}
	return count, err
}
