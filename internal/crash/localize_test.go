package crash

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLocalize(t *testing.T) {
	files := []string{"util.c", "lib/util.c", "src/parse.c", "a/io.c", "b/io.c", "my dir/x.c"}
	for file, want := range map[string]string{
		"/home/ann/demo/src/parse.c": "src/parse.c",
		"../../src/./parse.c":        "src/parse.c",
		"parse.c":                    "src/parse.c",
		`C:\demo\src\parse.c`:        "src/parse.c",
		"/ci/lib/util.c":             "lib/util.c",
		"/ci/util.c":                 "util.c",
		"./util.c":                   "util.c",
		"/ci/my dir/x.c":             "my dir/x.c",
		"/ci/b/io.c":                 "b/io.c",
		"io.c":                       "",
		"reparse.c":                  "",
		"":                           "",
	} {
		r := &Report{Stacks: []Stack{{Frames: []Frame{{File: file}}}}}
		r.Localize(files)
		if want == "" {
			require.Equal(t, Frame{File: file}, r.Frames()[0])
		} else {
			require.Equal(t, Frame{File: want, InRepo: true}, r.Frames()[0], file)
			require.Equal(t, want, r.GuiltyFile)
		}
	}
}

func TestLocalizeIgnoresNamesakes(t *testing.T) {
	r := parseSample(t, "user/gcc-asan-give-up")
	r.Localize([]string{"abort.c", "src/raise.c", "src/bugs.c"})
	for _, frame := range r.Frames() {
		require.Equal(t, frame.File == "src/bugs.c", frame.InRepo, frame.File)
	}
	r = parseSample(t, "kernel/written-warning-file-first")
	r.Localize([]string{"sound/queue.c"})
	require.False(t, r.Frames()[0].InRepo)
}

func TestGuiltyFileIsTheRepositorys(t *testing.T) {
	r := &Report{Stacks: []Stack{{Frames: []Frame{{File: "/deps/zlib/inflate.c"}, {File: "/ci/read.c"}}}}}
	r.Localize([]string{"read.c"})
	require.Equal(t, "read.c", r.GuiltyFile)
}

func TestName(t *testing.T) {
	for function, want := range map[string]string{
		"ring_pop.part.0.cold": "ring_pop", "__x64_sys_mount": "mount", "__do_compat_sys_ioctl": "ioctl",
		"std::map<int, char*> const& a::B<c::D<int> >::find<long>(int) const": "find",
		"a::(anonymous namespace)::B::~B()":                                   "~B",
		"a::B::operator<<(int)":                                               "operator<<",
		"a::name[abi:cxx11](int)":                                             "name",
		"char *operators(void)":                                               "operators",
	} {
		require.Equal(t, want, Frame{Function: function}.Name())
	}
}

func BenchmarkLocalize80000Files(b *testing.B) {
	files := make([]string, 80000)
	for i := range files {
		files[i] = fmt.Sprintf("drivers/d%d/f%d.c", i/20, i%5000)
	}
	r := parseSample(b, "kernel/written-mail")
	for b.Loop() {
		r.Localize(files)
	}
}
