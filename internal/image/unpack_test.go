package image_test

import (
	"archive/tar"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/image"
	. "github.com/code-researcher/code-researcher/internal/image/imagetest" //nolint:revive // for tables
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

// machine is a state folder with its store.
type machine struct {
	t     *testing.T
	dir   state.Dir
	blobs *store.Store
}

func newMachine(t *testing.T) machine {
	t.Helper()
	dir := state.Dir(t.TempDir())
	blobs, err := store.Open(dir.Join(state.Store))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, blobs.Close()) })
	return machine{t, dir, blobs}
}

func (m machine) pin(source string) image.Pin {
	m.t.Helper()
	pin, err := image.Resolve(m.t.Context(), m.blobs, source)
	require.NoError(m.t, err)
	return pin
}

func (m machine) fetch(source string) (image.Unpacked, error) {
	pin, err := image.Resolve(m.t.Context(), m.blobs, source)
	if err != nil {
		return "", err
	}
	return pin.Unpack(m.t.Context(), m.dir, m.blobs)
}

// files describes what a pinned image unpacks to, apart from its shell.
func (m machine) files(pin image.Pin) []string {
	m.t.Helper()
	unpacked, err := pin.Unpack(m.t.Context(), m.dir, m.blobs)
	require.NoError(m.t, err)
	var lines []string
	require.NoError(m.t, filepath.WalkDir(unpacked.Root(), func(path string, entry fs.DirEntry, err error) error {
		require.NoError(m.t, err)
		name := strings.TrimPrefix(path, unpacked.Root())
		if target, err := os.Readlink(path); err == nil {
			lines = append(lines, name+" -> "+target)
		} else if !entry.IsDir() && name != "/bin/sh" {
			content, err := os.ReadFile(path)
			require.NoError(m.t, err)
			lines = append(lines, name+" "+string(content))
		}
		return nil
	}))
	return lines
}

// refuses checks that the image is the user's to correct, and that nothing is left of it.
func (m machine) refuses(source, words string) {
	m.t.Helper()
	_, err := m.fetch(source)
	require.ErrorContains(m.t, err, words)
	require.True(m.t, fault.IsSetup(err), err)
	entries, _ := os.ReadDir(m.dir.Join(state.Images))
	for _, entry := range entries {
		require.False(m.t, entry.IsDir(), entry.Name())
	}
}

var shell = Layer{File("bin/sh", "a shell")}

func withShell(t *testing.T, layers ...Layer) v1.Image {
	return New(t, nil, append([]Layer{shell}, layers...)...)
}

func saved(t *testing.T, made v1.Image) string {
	return Save(t, filepath.Join(t.TempDir(), "image.tar"), made)
}

func special(kind byte, name string, mode int64) Entry {
	return Entry{Header: tar.Header{Typeflag: kind, Name: name, Mode: mode}}
}

func TestLayers(t *testing.T) {
	for name, c := range map[string]struct {
		layers []Layer
		want   []string
	}{
		"a whiteout deletes a file, a link or a folder": {
			[]Layer{
				{File("a", "1"), File("d/b", "2"), File("keep/c", "3"), Symlink("l", "keep")},
				{File(".wh.a", ""), File(".wh.d", ""), File(".wh.l", ""), File("none/.wh.x", "")},
			},
			[]string{"/keep/c 3"},
		},
		"a whiteout spares its own layer": {
			[]Layer{{File("d/old", "1")}, {File("d/new", "2"), File("a", "3"), File(".wh.d", ""), File(".wh.a", "")}},
			[]string{"/a 3", "/d/new 2"},
		},
		"an opaque folder hides earlier layers, wherever its mark comes": {
			[]Layer{
				{File("d/old", "1"), File("d/sub/old", "2"), File("other", "3")},
				{File("d/sub/early", "4"), File("d/.wh..wh..opq", ""), File("d/late", "5")},
			},
			[]string{"/d/late 5", "/d/sub/early 4", "/other 3"},
		},
		"an entry replaces one of another kind": {
			[]Layer{
				{File("a/x", "1"), File("b", "2"), File("t/x", "3"), Symlink("c", "t")},
				{File("a", "4"), Folder("b"), File("b/x", "5"), Folder("c"), File("c/x", "6")},
			},
			[]string{"/a 4", "/b/x 5", "/c/x 6", "/t/x 3"},
		},
		"links to folders are followed inside the image": {
			[]Layer{
				{Folder("usr/lib"), Symlink("lib", "usr/lib"), Symlink("var/run", "/run"), Symlink("up", "../../..")},
				{File("lib/a", "1"), File("./var/run/b", "2"), File("/up/c", "3")},
			},
			[]string{"/c 3", "/lib -> usr/lib", "/run/b 2", "/up -> ../../..", "/usr/lib/a 1", "/var/run -> /run"},
		},
		"a hard link keeps its content when the other name is replaced": {
			[]Layer{{File("a", "1"), HardLink("b", "./a")}, {HardLink("c", "/a"), File("a", "2")}},
			[]string{"/a 2", "/b 1", "/c 1"},
		},
		"devices and pipes are left out": {
			[]Layer{{
				special(tar.TypeChar, "dev/null", 0o666), HardLink("dev/other", "dev/null"),
				special(tar.TypeBlock, "disk", 0o666), special(tar.TypeFifo, "pipe", 0o666),
			}},
			nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			require.Equal(t, c.want, m.files(m.pin(saved(t, withShell(t, c.layers...)))))
		})
	}
}

func TestFilesKeepTheirTimesAndLoseTheirPrivileges(t *testing.T) {
	foreign := special(tar.TypeReg, "locked/secret", 0)
	foreign.Uid = 1234
	unpacked, err := newMachine(t).fetch(saved(t, withShell(t, Layer{
		special(tar.TypeDir, "locked", 0), foreign, special(tar.TypeReg, "su", 0o6755),
	})))
	require.NoError(t, err)
	for name, want := range map[string]fs.FileMode{"locked": fs.ModeDir | 0o700, "locked/secret": 0o600, "su": 0o755} {
		info, err := os.Lstat(filepath.Join(unpacked.Root(), name))
		require.NoError(t, err)
		require.Equal(t, want, info.Mode(), name)
	}
	info, err := os.Stat(filepath.Join(unpacked.Root(), "bin/sh"))
	require.NoError(t, err)
	require.True(t, Time.Equal(info.ModTime()))
}

func TestNoEntryReachesOutsideTheImage(t *testing.T) {
	outside := t.TempDir()
	victim := filepath.Join(outside, "victim")
	require.NoError(t, os.WriteFile(victim, []byte("intact"), 0o400))
	climb := strings.Repeat("../", 30) + outside[1:]
	folder := Symlink("out", outside)
	for name, c := range map[string]struct {
		layer   Layer
		refusal string
	}{
		"a name that climbs":         {Layer{File(climb+"/victim", "x")}, "leads out of the image"},
		"a name that climbs later":   {Layer{File("a/"+climb+"/new", "x")}, "leads out of the image"},
		"an absolute name":           {Layer{File(victim, "x")}, ""},
		"an absolute link":           {Layer{folder, File("out/victim", "x"), Folder("out/new")}, ""},
		"a link that climbs":         {Layer{Symlink("out", climb), File("out/victim", "x")}, ""},
		"a file over a link":         {Layer{Symlink("v", victim), File("v", "x")}, ""},
		"a folder over a link":       {Layer{Symlink("v", victim), Folder("v")}, ""},
		"a hard link that climbs":    {Layer{HardLink("v", climb+"/victim")}, "leads out of the image"},
		"an absolute hard link":      {Layer{HardLink("v", victim)}, "no such file"},
		"a hard link through a link": {Layer{folder, HardLink("v", "out/victim")}, "no such file"},
		"a hard link to a link":      {Layer{Symlink("l", victim), HardLink("v", "l"), File("v", "x")}, ""},
		"a whiteout through a link":  {Layer{folder, File("out/.wh.victim", ""), File("out/.wh..wh..opq", "")}, ""},
		"a whiteout of the parent":   {Layer{File(".wh...", "")}, "names no file"},
		"a loop of links":            {Layer{Symlink("a", "b"), Symlink("b", "a"), File("a/x", "x")}, "too many"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			source := saved(t, withShell(t, c.layer))
			if c.refusal != "" {
				m.refuses(source, c.refusal)
			} else {
				m.files(m.pin(source))
			}
			entries, err := os.ReadDir(outside)
			require.NoError(t, err)
			require.Len(t, entries, 1)
			info, err := entries[0].Info()
			require.NoError(t, err)
			require.Equal(t, "-r-------- 6", fmt.Sprint(info.Mode(), " ", info.Size()))
		})
	}
}

func TestAnImageNeedsAShellForThisMachine(t *testing.T) {
	m := newMachine(t)
	m.refuses(saved(t, New(t, nil, Layer{File("app", "")})), "has no /bin/sh")
	m.refuses(saved(t, New(t, nil, Layer{Symlink("bin/sh", "/bin/bash")})), "has no /bin/sh")
	m.refuses(saved(t, withShell(t, Layer{File("bin/.wh.sh", "")})), "has no /bin/sh")
	bigIron := "\x7fELF\x02\x02" + strings.Repeat("\x00", 13) + "\x16"
	m.refuses(saved(t, New(t, nil, Layer{File("bin/sh", bigIron)})), "it is for the processor S390")
}

func TestSizeLimits(t *testing.T) {
	m := newMachine(t)
	// The layer ends after this header, so only the header can have been read.
	huge := File("huge", "")
	huge.Size = 1 << 40
	m.refuses(saved(t, withShell(t, Layer{huge})), "decompression bomb")

	image.SetLimits(t, 1<<20, 20, 16<<10)
	zeros := strings.Repeat("\x00", 300<<10)
	m.refuses(saved(t, withShell(t, Layer{File("a", zeros), File("b", zeros), File("c", zeros)})), "decompression bomb")
	m.refuses(saved(t, withShell(t, Layer{File(strings.Repeat("d/", 30)+"f", "")})), "over 20 files")

	image.SetLimits(t, 1<<20, 20, 1<<20)
	each := Layer{File("a", zeros)}
	m.refuses(saved(t, withShell(t, each, each, each, each)), "over the limit of 1.0 MiB")
}

func TestALayerMustMatchItsDigest(t *testing.T) {
	honest := withShell(t, Layer{File("a", "honest")})
	folder := Layout(t, t.TempDir(), honest)
	forged := withShell(t, Layer{File("a", "forged")})
	require.NoError(t, os.Rename(lastLayer(t, Layout(t, t.TempDir(), forged), forged), lastLayer(t, folder, honest)))
	newMachine(t).refuses(folder, "does not match its digest")
}

func lastLayer(t *testing.T, folder string, made v1.Image) string {
	manifest, err := made.Manifest()
	require.NoError(t, err)
	return filepath.Join(folder, "blobs", "sha256", manifest.Layers[len(manifest.Layers)-1].Digest.Hex)
}

func TestAnUnpackedImageIsHeldWhileItsContextLasts(t *testing.T) {
	m := newMachine(t)
	ctx, release := context.WithCancel(t.Context())
	defer release()
	unpacked, err := m.pin(saved(t, withShell(t))).Unpack(ctx, m.dir, m.blobs)
	require.NoError(t, err)
	lock := state.LockOf(string(unpacked))
	defer lock.Close()
	free, err := lock.TryLock()
	require.NoError(t, err)
	require.False(t, free)
	release()
	require.NoError(t, lock.Lock())
}
