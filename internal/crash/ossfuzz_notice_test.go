package crash

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestANoticeNamesItsJob(t *testing.T) {
	const notice = "Project: ink-well\nFuzzing Engine: libFuzzer\nFuzz Target: shape_fuzzer\n" +
		"Job Type: libfuzzer_msan_ink-well\nPlatform Id: linux\n\nCrash Type: Use-of-uninitialized-value\n" +
		"Crash State:\n  glyph_advance\n\nSanitizer: memory (MSAN)\n"
	whole := Notice{Project: "ink-well", Target: "shape_fuzzer", Engine: "libfuzzer", Sanitizer: "memory"}
	for name, test := range map[string]struct {
		log  string
		want Notice
	}{
		"as sent":        {notice, whole},
		"from Windows":   {"\ufeff" + strings.ReplaceAll(notice, "\n", "\r\n"), whole},
		"quoted":         {"> " + strings.ReplaceAll(notice, "\n", "\n> "), whole},
		"as Markdown":    {strings.NewReplacer("_", `\_`, "Fuzz Target:", "**Fuzz Target:**").Replace(notice), whole},
		"on one line":    {strings.ReplaceAll(notice, "\n", " "), whole},
		"before another": {notice + strings.NewReplacer("shape", "other", "memory", "address").Replace(notice), whole},
		"of the old form, for 32 bits": {
			"Fuzzer: afl_ink_shape\nFuzz target binary: shape\nJob Type: afl_asan_i386_ink\n",
			Notice{Project: "ink", Target: "shape", Engine: "afl", Sanitizer: "address", Architecture: "i386"},
		},
		"a sanitizer's report": {
			"==1==ERROR: LeakSanitizer: detected memory leaks\nSUMMARY: AddressSanitizer: 8 byte(s) leaked\n",
			Notice{Sanitizer: "address"},
		},
		"undefined behaviour": {"a.c:1:2: runtime error: division by zero\n", Notice{Sanitizer: "undefined"}},
		"neither":             {"all done\n", Notice{}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := ReadNotice(strings.NewReader(test.log))
			require.NoError(t, err)
			require.Equal(t, test.want, got)
		})
	}
}
