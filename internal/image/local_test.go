package image_test

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/image"
	. "github.com/code-researcher/code-researcher/internal/image/imagetest" //nolint:revive // for tables
	"github.com/code-researcher/code-researcher/internal/state"
)

func marked(t *testing.T, mark string) v1.Image { return withShell(t, Layer{File("mark", mark)}) }

func written(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "image.tar")
	require.NoError(t, os.WriteFile(path, content, 0o644))
	return path
}

func TestEachKindOfSourceGivesTheSameImage(t *testing.T) {
	made := New(t, []string{"A=b=c", "broken", "EMPTY="}, shell, Layer{File("mark", "1")})
	archive, err := os.ReadFile(saved(t, made))
	require.NoError(t, err)
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, err = writer.Write(archive)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	id, err := made.ConfigName()
	require.NoError(t, err)

	for _, source := range []string{
		written(t, archive), written(t, zipped.Bytes()), Layout(t, t.TempDir(), made), Serve(t, nil).Push("ab:1", made),
	} {
		m := newMachine(t)
		pin := m.pin(source)
		require.Equal(t, id.String(), pin.ID)
		require.Equal(t, map[string]string{"A": "b=c", "EMPTY": ""}, pin.Env)
		require.Equal(t, []string{"/mark 1"}, m.files(pin))
	}
}

func TestLocate(t *testing.T) {
	dir := t.TempDir()
	Layout(t, filepath.Join(dir, "layout"), withShell(t))
	require.NoError(t, os.Mkdir(filepath.Join(dir, "debian"), 0o755))
	for source, want := range map[string]string{
		"layout": dir + "/layout", "layout:v1": dir + "/layout:v1", "gone.tar": dir + "/gone.tar",
		"./gone": dir + "/gone", "/abs": "/abs", "": "",
		"debian": "debian", "debian:12": "debian:12", "docker://layout": "layout",
	} {
		require.Equal(t, want, image.Locate(source, dir))
	}
}

func TestANameChoosesAmongSeveralImages(t *testing.T) {
	folder := t.TempDir()
	index, err := layout.Write(folder, empty.Index)
	require.NoError(t, err)
	images := map[name.Reference]v1.Image{}
	for _, tag := range []string{"tools:1", "tools:2"} {
		images[name.MustParseReference("tools:0").Context().Tag(tag[6:])] = marked(t, tag)
		named := layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": tag})
		require.NoError(t, index.AppendImage(marked(t, tag), named))
	}
	archive := filepath.Join(t.TempDir(), "both.tar")
	require.NoError(t, tarball.MultiRefWriteToFile(archive, images))

	for _, source := range []string{folder, archive} {
		m := newMachine(t)
		m.refuses(source, "choose one by writing PATH:NAME")
		m.refuses(source+":tools:3", "tools:2")
		require.Equal(t, []string{"/mark tools:2"}, m.files(m.pin(source+":tools:2")))
	}
}

func TestWhatIsNoImageIsNamed(t *testing.T) {
	whole, err := os.ReadFile(saved(t, withShell(t)))
	require.NoError(t, err)
	manifest := File("manifest.json", `[{"Config":"c.json"}]`)
	oneLayer := File("c.json", `{"rootfs": {"diff_ids": ["sha256:`+strings.Repeat("0", 64)+`"]}}`)
	m := newMachine(t)
	m.refuses(written(t, Layer{manifest, oneLayer}.Archive(t)), "disagree about its layers")
	for source, words := range map[string]string{
		filepath.Join(t.TempDir(), "gone.tar"): "no such file",
		t.TempDir():                            "neither an archive nor a folder with an index.json",
		"Not A Name":                           "neither a file nor an image's reference",

		written(t, whole[:600]):                                     "not a whole tar archive",
		written(t, shell.Archive(t)):                                "not `docker export`",
		written(t, Layer{File("index.json", "{}")}.Archive(t)):      "unpack it with tar",
		written(t, Layer{File("manifest.json", "{")}.Archive(t)):    "cannot be used",
		written(t, Layer{manifest, File("c.json", "[")}.Archive(t)): "configuration cannot be read",

		written(t, Layer{manifest, File("c.json", strings.Repeat(" ", 5<<20))}.Archive(t)): "over 4 MiB",
		saved(t, New(t, []string{"A=\x00--bind"}, shell)):                                  "zero byte",
	} {
		m.refuses(source, words)
	}
	err = image.Check("me:secret@registry.invalid/tools")
	require.ErrorContains(t, err, "docker login")
	require.NotContains(t, err.Error(), "secret")
}

func TestALocalImageReachesOtherMachinesThroughTheStore(t *testing.T) {
	here := newMachine(t)
	path := saved(t, marked(t, "first"))
	first := here.pin(path)
	require.NoError(t, first.Share(t.Context(), here.blobs))
	second := here.pin(Save(t, path, marked(t, "second")))
	require.NoError(t, second.Share(t.Context(), here.blobs))
	layers, err := here.blobs.List(t.Context(), "images/layers/")
	require.NoError(t, err)
	require.Len(t, layers, 3, "they have one in common")

	there := machine{t, state.Dir(t.TempDir()), here.blobs}
	require.Equal(t, []string{"/mark first"}, there.files(first), "the path has another image by now")
	require.NoError(t, os.Remove(path))
	require.NoError(t, second.Share(t.Context(), here.blobs), "it has been sent")
	require.Equal(t, []string{"/mark second"}, there.files(second))
}

func TestAnImageThatHasBeenReplacedPausesARun(t *testing.T) {
	m := newMachine(t)
	path := saved(t, marked(t, "first"))
	pin := m.pin(path)
	Save(t, path, marked(t, "second"))
	_, err := pin.Unpack(t.Context(), m.dir, m.blobs)
	require.True(t, fault.IsPause(err), err)
	require.ErrorContains(t, err, "no longer holds the image "+pin.Digest)

	Save(t, path, marked(t, "first"))
	require.Equal(t, []string{"/mark first"}, m.files(pin))
	require.NoError(t, os.Remove(path))
	require.Equal(t, []string{"/mark first"}, m.files(pin), "it has been unpacked")
}
