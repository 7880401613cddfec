// Package imagetest makes tiny container images, and serves them from a registry on loopback.
package imagetest

import (
	"archive/tar"
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/image"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

// Entry is a member of a layer.
type Entry struct {
	tar.Header
	Content string
}

// Layer lists its entries in order.
type Layer []Entry

// Time is that of every file.
var Time = time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)

// File returns a file that may be executed.
func File(name, content string) Entry {
	return Entry{tar.Header{Name: name, Mode: 0o755, Size: int64(len(content)), ModTime: Time}, content}
}

// Folder returns a folder.
func Folder(name string) Entry {
	return Entry{Header: tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: 0o755}}
}

// Symlink returns a symbolic link.
func Symlink(name, target string) Entry {
	return Entry{Header: tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}}
}

// HardLink returns a second name for a file.
func HardLink(name, target string) Entry {
	return Entry{Header: tar.Header{Typeflag: tar.TypeLink, Name: name, Linkname: target}}
}

// Programs returns a layer with sh and other programs of the host in /bin, and with their libraries.
func Programs(tb testing.TB, names ...string) Layer {
	tb.Helper()
	var layer Layer
	added := map[string]bool{"": true}
	add := func(name, from string) {
		if !added[name] {
			added[name] = true
			content, err := os.ReadFile(from)
			require.NoError(tb, err)
			layer = append(layer, File(name, string(content)))
		}
	}
	for _, name := range append(names, "sh") {
		program, err := image.HostProgram(tb.Context(), name)
		require.NoError(tb, err)
		add("/bin/"+name, program.Path)
		for _, file := range append(program.Libraries, program.Loader) {
			add(file, file)
		}
	}
	return layer
}

// Archive returns the layer as a tar archive. That ends early if a file has less content than its header says.
func (l Layer) Archive(tb testing.TB) []byte {
	tb.Helper()
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, entry := range l {
		require.NoError(tb, writer.WriteHeader(&entry.Header))
		_, err := io.WriteString(writer, entry.Content)
		require.NoError(tb, err)
		if int64(len(entry.Content)) < entry.Size {
			return archive.Bytes()
		}
	}
	require.NoError(tb, writer.Close())
	return archive.Bytes()
}

// New returns an image for this machine.
func New(tb testing.TB, env []string, layers ...Layer) v1.Image {
	tb.Helper()
	made, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, Config: v1.Config{Env: env}, RootFS: v1.RootFS{Type: "layers"},
	})
	require.NoError(tb, err)
	for _, layer := range layers {
		archive := layer.Archive(tb)
		open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil }
		packed, err := tarball.LayerFromOpener(open, tarball.WithCompressedCaching)
		require.NoError(tb, err)
		made, err = mutate.AppendLayers(made, packed)
		require.NoError(tb, err)
	}
	return made
}

// Unpack returns an image's files, in a state folder of their own.
func Unpack(tb testing.TB, made v1.Image) image.Unpacked {
	tb.Helper()
	dir := state.Dir(tb.TempDir())
	blobs, err := store.Open(dir.Join(state.Store))
	require.NoError(tb, err)
	defer blobs.Close()
	pin, err := image.Resolve(tb.Context(), blobs, Save(tb, filepath.Join(string(dir), "image.tar"), made))
	require.NoError(tb, err)
	unpacked, err := pin.Unpack(tb.Context(), dir, blobs)
	require.NoError(tb, err)
	return unpacked
}

// Save writes an image as `docker save` does, and returns the path.
func Save(tb testing.TB, path string, made v1.Image) string {
	tb.Helper()
	require.NoError(tb, tarball.WriteToFile(path, name.MustParseReference("tiny:1"), made))
	return path
}

// Layout writes an image as an OCI layout, and returns the path.
func Layout(tb testing.TB, path string, made v1.Image) string {
	tb.Helper()
	folder, err := layout.Write(path, empty.Index)
	require.NoError(tb, err)
	require.NoError(tb, folder.AppendImage(made))
	return filepath.Clean(path)
}

// Quiet is a log for servers, which keeps nothing.
var Quiet = log.New(io.Discard, "", 0)

// Registry is a registry on loopback.
type Registry struct {
	// Host has the port too.
	Host string
	tb   testing.TB
	// direct is the same registry without the middleware.
	direct string
}

// Serve starts a registry. If middleware is not nil, it sees every request but those of Push.
func Serve(tb testing.TB, middleware func(w http.ResponseWriter, r *http.Request, next http.Handler)) Registry {
	handler := registry.New(registry.Logger(Quiet))
	start := func(handler http.Handler) string {
		server := httptest.NewServer(handler)
		tb.Cleanup(server.Close)
		return strings.TrimPrefix(server.URL, "http://")
	}
	r := Registry{tb: tb, direct: start(handler)}
	r.Host = r.direct
	if middleware != nil {
		r.Host = start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { middleware(w, r, handler) }))
	}
	return r
}

// Push stores an image or an index under a name such as "tools:1", and returns its reference.
func (r Registry) Push(tag string, made remote.Taggable) string {
	r.tb.Helper()
	reference, err := name.ParseReference(r.direct + "/" + tag)
	require.NoError(r.tb, err)
	require.NoError(r.tb, remote.Push(reference, made, remote.WithContext(r.tb.Context())))
	return r.Host + "/" + tag
}
