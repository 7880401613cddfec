package config

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/image/imagetest"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

const imageCase = "repo: src\nbuild: sh $CASE_DIR/tools/build.sh\nreproduce: ./run\n"

func TestAnImageIsPinnedAndLeftOutOfTheSnapshot(t *testing.T) {
	made := imagetest.New(t, []string{"CC=clang"}, imagetest.Layer{imagetest.File("bin/sh", "")})
	for _, name := range []string{"image.tar", "tools/image.tar", "tools/layout"} {
		dir, _ := caseFolder(t, "tools/build.sh")
		if filepath.Ext(name) == "" {
			imagetest.Layout(t, filepath.Join(dir, name), made)
		} else {
			imagetest.Save(t, filepath.Join(dir, name), made)
		}
		pinned, err := pinText(t, dir, imageCase+"image: "+name)
		require.NoError(t, err)
		require.Equal(t, filepath.Join(dir, name), pinned.ImagePin.Source)
		require.Equal(t, map[string]string{"CC": "clang"}, pinned.ImagePin.Env)
		require.Equal(t, []string{"tools/build.sh"}, slices.Collect(maps.Keys(pinned.Files)))
	}
}

func TestATemplatesImageIsPinnedAtEachUseAndShared(t *testing.T) {
	dir, _ := caseFolder(t)
	t.Chdir(dir)
	t.Setenv(store.Variable, t.TempDir())
	here, err := Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	defer here.Close()
	template, err := NewTemplate("", Case{Repo: "src", Build: "make", Reproduce: "./run", Image: "image.tar"})
	require.NoError(t, err)

	var pins []Pinned
	for _, shell := range []string{"first", "second"} {
		imagetest.Save(t, "image.tar", imagetest.New(t, nil, imagetest.Layer{imagetest.File("bin/sh", shell)}))
		pinned, err := template.Pin(t.Context(), here.Dir, here.Blobs, func(*Case) {})
		require.NoError(t, err)
		require.NoError(t, pinned.Share(t.Context(), here.Blobs))
		pins = append(pins, pinned)
	}
	require.NotEqual(t, pins[0].ImagePin.ID, pins[1].ImagePin.ID)
	unpacked, err := pins[0].ImagePin.Unpack(t.Context(), state.Dir(t.TempDir()), here.Blobs)
	require.NoError(t, err)
	shell, err := os.ReadFile(filepath.Join(unpacked.Root(), "bin/sh"))
	require.NoError(t, err)
	require.Equal(t, "first", string(shell))
}

func TestCheckout(t *testing.T) {
	for _, good := range []Case{{Checkout: "/a-1.0/"}, {Checkout: "/output"}, {Checkout: "/usr/a", Image: "ab"}} {
		require.NoError(t, good.checkCheckout())
	}
	for _, bad := range []string{"src", "/", "/a b", "/src/../usr", "/usr/src/a", "/tmp", "/out/a", "/case", "/a;b"} {
		require.True(t, fault.IsSetup(Case{Checkout: bad}.checkCheckout()), bad)
	}
}
