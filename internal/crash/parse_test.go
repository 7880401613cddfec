package crash

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func TestFirstReportWins(t *testing.T) {
	for _, names := range [][2]string{
		{"user/gcc-ubsan-shift-no-stack", "user/gcc-asan-null-write"},
		{"user/gcc-asan-use-after-free", "user/gcc-asan-leak-both"},
		{"user/plain-check-depth", "user/gcc-asan-null-write"},
		{"kernel/written-warning-file-first", "kernel/written-interleaved"},
	} {
		first := loadSample(t, "testdata/"+names[0]+".txt")
		second := loadSample(t, "testdata/"+names[1]+".txt")
		require.Equal(t, first.answer, answerFor(t, first.log+second.log))
	}
}

func TestOneLineLogs(t *testing.T) {
	for log, want := range map[string]string{
		"==1==AddressSanitizer: hard rss limit exhausted (100Mb vs 120Mb)": "title: out of memory",
		"Out of memory: Killed process 812 (fuzz) total-vm:900kB":          "title: out of memory",
		"timeout: sending signal TERM to command './fuzz'":                 "title: timeout",
		"Segmentation fault (core dumped)":                                 "title: fatal signal SIGSEGV",
		"make: *** [Makefile:4: check] Bus error":                          "title: fatal signal SIGBUS",
		"AddressSanitizer: nested bug in the same thread, aborting.":       "title: fatal signal SIGSEGV",
		"\x1b]output a.c:1:2: runtime error: division by zero":             "title: UBSan: divide-by-zero in a.c",

		"WARNING: ThreadSanitizer: memory layout is incompatible, possibly due to large ASLR": "no crash",
		"Aborted": "no crash", "Killed 3 monsters": "no crash", "": "no crash",
	} {
		got, _, _ := strings.Cut(answerFor(t, log), "\n")
		require.Equal(t, want, got, log)
	}
}

func TestAnAssertionKeepsAStackThatComesMuchLater(t *testing.T) {
	log := loadSample(t, "testdata/user/gcc-asan-check-depth.txt")
	chatty := regexp.MustCompile(`failed\.\n`).ReplaceAllString(log.log, "${0}"+strings.Repeat("worker: idle\n", 40))
	require.Equal(t, log.answer, answerFor(t, chatty))
}

func TestWordsOfAToolAloneAreNoCrash(t *testing.T) {
	for _, log := range []string{
		"Invalid read of size 4 from the socket\nretrying\n",
		"test 3: Signal: 11 (SEGV)\nok\n",
		"Crash Type: none\nall done\n",
		"Thread 1 (Thread pool) started\n",
		"#0 warm-up\n#1 first round\n",
		"==9== Process terminating with default action of signal 15 (SIGTERM)\n==9==    at 0x1: main (a.c:1)\n",
		"==9==AddressSanitizer CHECK failed: x\n    #0 0x1 in __asan::Check() (/lib/libasan.so.8+0x1)\n",
	} {
		require.Equal(t, "no crash\n", answerFor(t, log), log)
	}
}

// The text goes into every prompt, and trimming a prompt that is too long must come to an end.
func TestTextIsFoldedAndBounded(t *testing.T) {
	text := parseSample(t, "user/clang-asan-recursion").Text
	require.Contains(t, text, "[a cycle of the 3 frame(s) above repeats 81 more times]")
	require.Less(t, len(text), 1000)
	require.NotRegexp(t, "Shadow|BuildId", parseSample(t, "user/clang-asan-use-after-free").Text)
	require.Contains(t, parseSample(t, "user/gxx-asan-throw").Text, "what():  vector::_M_range_check")

	var log strings.Builder
	log.WriteString("==1==ERROR: LeakSanitizer: detected memory leaks\n")
	for i := range 1000 {
		fmt.Fprintf(&log, "\nDirect leak of 8 byte(s) in 1 object(s) allocated from:\n    #0 0x1 in f%d a.c:1\n", i)
	}
	r, err := Parse(strings.NewReader(log.String() + "\nSUMMARY: AddressSanitizer: 8000 byte(s) leaked\n"))
	require.NoError(t, err)
	require.LessOrEqual(t, len(r.Text), maxText)
	require.Regexp(t, `lines left out\]\nSUMMARY`, r.Text)
	require.Len(t, r.Stacks, maxStacks)
}

func TestKernelTextKeepsWhatExplainsTheBug(t *testing.T) {
	text := parseSample(t, "kernel/kasan-use-after-free").Text
	require.Contains(t, text, "\n which belongs to the cache kmalloc-32 of size 32\n")
	require.NotRegexp(t, `\? |T29|Memory state|reboot`, text)
	require.Contains(t, parseSample(t, "kernel/list-corruption").Text, "list_add corruption. ")
	require.NotContains(t, parseSample(t, "kernel/warning").Text, "Kernel panic")
	require.NotContains(t, parseSample(t, "kernel/written-interleaved").Text, "port")
}

func TestSymbolizingKeepsTitleAndIdentity(t *testing.T) {
	symbols := regexp.MustCompile(`(?m)^.*\[inline\].*\n|(\+0x\w+/0x\w+) \S+:\d+`)
	for _, s := range loadSamples(t) {
		if symbolized, err := Parse(strings.NewReader(s.log)); err == nil && symbolized.Kernel {
			raw, err := Parse(strings.NewReader(symbols.ReplaceAllString(s.log, "$1")))
			require.NoError(t, err, s.path)
			require.Equal(t, symbolized.Title, raw.Title)
			require.True(t, Same(symbolized, raw), s.path)
		}
	}
}

func TestReadErrorIsNotAPass(t *testing.T) {
	_, err := Parse(iotest.ErrReader(io.ErrClosedPipe))
	require.ErrorIs(t, err, io.ErrClosedPipe)
}

func TestSanitizerFailure(t *testing.T) {
	for _, s := range loadSamples(t) {
		line, failed := SanitizerFailure([]byte(s.log))
		require.Equal(t, strings.Contains(s.path, "cannot-start"), failed, s.path)
		require.Equal(t, failed, strings.Contains(line, "AddressSanitizer failed to allocate"))
	}
	for _, output := range []string{
		"==7==LeakSanitizer has encountered a fatal error.",
		"FATAL: ThreadSanitizer: unexpected memory mapping 0x5c1f-0x5c20",
		strings.Repeat("AddressSanitizer:DEADLYSIGNAL\n", 9),
	} {
		line, failed := SanitizerFailure([]byte("ok\n" + output))
		require.True(t, failed, output)
		require.True(t, strings.HasPrefix(output, line) && line != "")
	}
}

func TestBeginsKernelReportAgreesWithParse(t *testing.T) {
	for _, s := range loadSamples(t) {
		if !strings.Contains(s.path, "kernel/") {
			continue
		}
		// The guest's programs do not write to the console that is watched.
		console := strings.Replace(s.log, "WARNING: low on coffee", "", 1)
		begins := slices.ContainsFunc(bytes.Split([]byte(console), []byte("\n")), BeginsKernelReport)
		require.Equal(t, s.answer != "no crash\n", begins, s.path)
	}
}

func FuzzParse(f *testing.F) {
	for _, s := range loadSamples(f) {
		f.Add(s.log[:min(len(s.log), 3000)])
	}
	f.Fuzz(func(t *testing.T, log string) {
		r, err := Parse(strings.NewReader(log))
		if errors.Is(err, ErrNoCrash) {
			return
		}
		require.NoError(t, err)
		require.NotEmpty(t, r.Title)
		require.LessOrEqual(t, len(r.Title), maxTitle)
		require.NotContains(t, r.Title, "\n")
		require.True(t, utf8.ValidString(r.Title+r.Text))
		require.NotContains(t, r.Title+r.Text, "\x1b")
		require.LessOrEqual(t, len(r.Text), maxText)
		require.LessOrEqual(t, len(r.Frames()), 2*maxFrames+maxCycle)
		require.True(t, Same(r, r))
		r.Localize([]string{"src/bugs.c"})
	})
}

// A longLog repeats a chunk, and notes the most memory that was live while it was read.
type longLog struct {
	chunk      string
	read, size int
	peak       uint64
}

func (l *longLog) Read(p []byte) (int, error) {
	if l.read >= l.size {
		return 0, io.EOF
	}
	n := copy(p, l.chunk[l.read%len(l.chunk):])
	l.read += n
	if l.read%(10<<20) < n {
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		l.peak = max(l.peak, stats.HeapAlloc)
	}
	return n, nil
}

// Less than 2 MB should be live while a log of 100 MB is read.
func BenchmarkParse100MB(b *testing.B) {
	report := "\n" + loadSample(b, "testdata/kernel/written-warning-file-first.txt").log
	for name, line := range map[string]string{
		"console":  "[  112.345678][  T123] usb 1-1: new high-speed USB device number 2 using dummy_hcd\n",
		"warnings": "2026-03-02T09:40:00.1234567Z WARNING: the option --fast is deprecated\n",
		"one line": "no newline in sight ",
	} {
		b.Run(name, func(b *testing.B) {
			log := longLog{chunk: strings.Repeat(line, 500), size: 100 << 20}
			b.SetBytes(int64(log.size))
			for b.Loop() {
				log.read = 0
				r, err := Parse(io.MultiReader(&log, strings.NewReader(report)))
				require.NoError(b, err)
				require.Equal(b, "WARNING in queue_drain", r.Title)
			}
			b.ReportMetric(float64(log.peak)/(1<<20), "live-MB")
		})
	}
}
