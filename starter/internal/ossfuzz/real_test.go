package ossfuzz

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/demo"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/image/imagetest"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// serveBase puts our stand-in for OSS-Fuzz's base image in a registry on loopback. buildah is given a store of its
// own, and takes that registry for gcr.io.
func serveBase(tb testing.TB) {
	archive := os.Getenv("OSS_FUZZ_BASE")
	if archive == "" {
		tb.Skip("this needs buildah and an image made from Debian's packages; run it by its target in ossfuzz.mk")
	}
	base, err := tarball.ImageFromPath(archive, nil)
	require.NoError(tb, err)
	registry := imagetest.Serve(tb, nil)
	registry.Push("oss-fuzz-base/base-builder:latest", base)

	u := newUser(tb)
	tb.Setenv("CONTAINERS_REGISTRIES_CONF", u.write("registries.conf",
		fmt.Sprintf("[[registry]]\nprefix = 'gcr.io'\nlocation = %q\ninsecure = true\n", registry.Host)))
	tb.Setenv("CONTAINERS_STORAGE_CONF", u.write("storage.conf", fmt.Sprintf(
		"[storage]\ndriver = 'overlay'\ngraphroot = %q\nrootless_storage_path = %[1]q\nrunroot = %q\n"+
			"[storage.options.overlay]\nskip_mount_home = 'true'\n", u.path("graph"), u.path("run"))))
	tb.Setenv("BUILDAH_ISOLATION", "chroot")
}

func TestRealImage(t *testing.T) {
	serveBase(t)
	t.Run("OSS-Fuzz", testStencil)
	t.Run("ClusterFuzzLite", testLite)
}

func briefFuzzing() config.Checking {
	settings := config.Defaults().Checking
	settings.FuzzTime = 5 * time.Second
	return settings
}

// cacheCounts prints how many files a build has taken from the cache. The unpatched build takes none.
const cacheCounts = `ccache --print-stats | awk '/^(direct|preprocessed)_cache_hit/ { n += $2 } END { print n }'`

const stencilNotice = `Detailed Report: https://oss-fuzz.example/testcase?key=5012345678901234

Project: stencil
Fuzzing Engine: libFuzzer
Fuzz Target: render_fuzzer
Job Type: libfuzzer_asan_stencil
Platform Id: linux

Crash Type: Heap-use-after-free READ 2
Crash Address: 0x603000000070
Crash State:
  put_variable
  expand
  render

Sanitizer: address (ASAN)
`

// testStencil gives only a checkout of definitions, a notice and a test case. The code comes from main_repo.
func testStencil(t *testing.T) {
	u := newUser(t)
	_, err := demo.LayOut(t.Context(), u.path("demo"))
	require.NoError(t, err)
	repo := gittest.New(t, u.path("demo/src"))
	repo.Git("update-server-info")
	host := httptest.NewServer(http.StripPrefix("/stencil", http.FileServer(http.Dir(u.path("demo/src/.git")))))
	defer host.Close()
	require.NoError(t, os.CopyFS(u.path("oss-fuzz/projects/stencil"), os.DirFS("testdata/stencil")))
	for _, name := range []string{"oss-fuzz/projects/stencil/Dockerfile", "oss-fuzz/projects/stencil/project.yaml"} {
		u.write(name, strings.ReplaceAll(u.read(u.path(name)), "https://git.example", host.URL))
	}
	result, err := u.init(Request{
		Dir: u.path("oss-fuzz"), Builder: "buildah",
		Crash: u.write("notice", stencilNotice), Input: []string{u.path("demo/delivery-note.txt")},
	})
	require.NoError(t, err)
	require.Equal(t, Result{Target: "render_fuzzer", Sanitizer: "address", Checkout: "/src/templates"}, result)
	require.Empty(t, u.warnings)

	const alias = "other);\n\tvars_set(name, "
	fix := u.edit(repo, "src/directive.c", alias+"value", alias+"xstrdup(value)")
	judged := u.expect(fix, briefFuzzing(), runs.Accepted)
	require.Equal(t, "ASan: heap-use-after-free Read in put_variable", judged.Baseline.Title)
	for _, name := range []string{"builds", "tests", "corpus", "fuzz"} {
		require.Equal(t, runs.Passed, judged.Check(name).Status, "%s: %s", name, judged.Check(name).Evidence)
	}
	require.Contains(t, u.look(u.loadCase().Reproduce, fix), "Dictionary: 3 entries")
	require.Equal(t, "7", u.look(cacheCounts, fix), "of eight objects, one has changed")

	u.expect(u.edit(repo, "src/directive.c", alias+"value", alias+"value + 0"), briefFuzzing(), runs.StillCrashes)
}

// testLite has an image with no ccache, and a working tree with a stale object and an uncommitted fix.
func testLite(t *testing.T) {
	u := newUser(t)
	require.NoError(t, os.CopyFS(u.path("scale"), os.DirFS("testdata/lite")))
	repo := u.newRepo("scale")
	repo.Commit("Begin", nil)
	fix := u.edit(repo, "scale.h", "100000000", "1000000")
	useless := u.edit(repo, "scale.h", "100000000", "200000000")
	u.write("scale/scale.h", "#define FACTOR 1\nint scale(int digit);\n")
	u.write("scale/scale.o", "an old object")
	result, err := u.init(Request{
		Dir: u.path("scale/.clusterfuzzlite"), Builder: "buildah", Input: []string{u.write("crash", "9")},
		Crash: u.write("log", "scale.c:5:15: runtime error: signed integer overflow: "+
			"57 * 100000000 cannot be represented in type 'int'\n    #0 0x55 in scale /src/scale/scale.c:5:15\n"),
	})
	require.NoError(t, err)
	require.Equal(t, Result{Target: "scale_fuzzer", Sanitizer: "undefined", Checkout: "/src/scale"}, result)
	extras, err := filepath.Glob(u.path("the bug/case-[ae]*"))
	require.NoError(t, err)
	require.Empty(t, extras)

	judged := u.expect(fix, briefFuzzing(), runs.Accepted)
	require.Equal(t, "UBSan: signed-integer-overflow in scale", judged.Baseline.Title)
	u.expect(useless, briefFuzzing(), runs.StillCrashes)
	require.NotEqual(t, "0", u.look("find $CCACHE_DIR -name '*R' | wc -l", nil), "the host's ccache is lent")
}
