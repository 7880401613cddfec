package crash

import (
	"encoding/json"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// bugOf names the bug that a recorded sample shows, whatever compiler or detector showed it.
var bugOf = regexp.MustCompile(`^testdata/user/(?:(?:gcc|gxx|clang|clangxx)-\w+san|valgrind|gdb|lldb)-` +
	`|-no-(?:stack|lines|message)|-both|-one|-core|-switched|\.txt$`)

func TestSamplesAreTheSameOnlyIfTheirBugIs(t *testing.T) {
	reports := map[string]*Report{}
	for _, s := range loadSamples(t) {
		// A report with no place matches every death of its kind.
		r, err := Parse(strings.NewReader(s.log))
		if err == nil && len(r.sites()) > 0 && !strings.Contains(s.path, "plain") {
			reports[s.path] = r
		}
	}
	// These bugs were each noticed by two detectors.
	alias := strings.NewReplacer("rcu-stall", "soft-lockup", "kasan-null-dereference", "null-dereference")
	for a, reportA := range reports {
		for b, reportB := range reports {
			want := bugOf.ReplaceAllString(alias.Replace(a), "") == bugOf.ReplaceAllString(alias.Replace(b), "")
			if a != b && strings.Contains(a+b, "no-stack") {
				want = strings.Contains(a, "ubsan-shift") && strings.Contains(b, "ubsan-shift") &&
					!strings.Contains(a+b, "kernel")
			}
			require.Equal(t, want, Same(reportA, reportB), "%s and %s", a, b)
		}
	}
}

func TestSameAfterAChange(t *testing.T) {
	for _, c := range []struct {
		why, sample, pattern, replacement string
		same                              bool
	}{
		{"lines moved", "user/gcc-asan-use-after-free", `\.c:`, ".c:1", true},
		{"inlined call not shown", "user/gcc-asan-heap-overflow", `.* in peek .*\n`, "", true},
		{"caller crashes instead", "user/gcc-asan-null-write", `.* in null_write .*\n`, "", false},
		{"no debug information", "user/gcc-asan-null-write", `.* in null_write .*\n|src/bugs.c:\d+`, "", true},
		{"overflow in a leaf", "user/gcc-asan-recursion", `(#0 \S+ in) \w+`, "$1 skip_space", true},
		{"another recursion", "user/gcc-asan-recursion", `parse_`, "print_", false},
		{"another assertion", "user/gcc-asan-check-depth", `eight < 4`, "zero < 4", false},
		{"assertion's line not pasted", "user/gcc-asan-check-depth", `.*Assertion.*`, "", true},
		{"first leak mended", "user/gcc-asan-leak-both", `lose_name`, "other", true},
		{"another leak", "user/gcc-asan-leak-both", `lose_name|make_buffer`, "other", false},
		{"stopped deeper in the loop", "user/libfuzzer-spin", `(#3 \S+) .*`, "$1 in step a.c:1", true},
		{"another loop", "user/libfuzzer-spin", ` in spin `, " in wait ", false},
		{"another run", "user/valgrind-use-after-free", `(==|0x|\.c:)(\d)`, "${1}7$2", true},
		{"stack ran out elsewhere in the cycle", "user/valgrind-recursion", `parse_\w+`, "parse_other", true},
		{"recursion in another file", "user/valgrind-recursion", `parse_\w+ \(bugs`, "walk (tree", false},
		{"compiler's copy", "kernel/written-warning-file-first", `isra\.0`, "constprop.2", true},
	} {
		log := loadSample(t, "testdata/"+c.sample+".txt").log
		changed := regexp.MustCompile(c.pattern).ReplaceAllString(log, c.replacement)
		require.NotEqual(t, log, changed, c.why)
		after, err := Parse(strings.NewReader(changed))
		require.NoError(t, err, c.why)
		require.Equal(t, c.same, Same(parseSample(t, c.sample), after), c.why)
		require.Equal(t, c.same, Same(after, parseSample(t, c.sample)), c.why)
	}
}

func TestABareBacktraceMatchesAnyFaultInItsFunction(t *testing.T) {
	bare := parseText(t, "#0  use_after_free () at src/bugs.c:20\n#1  0x01 in main () at src/bugs.c:78\n")
	require.True(t, Same(bare, parseSample(t, "user/gcc-asan-use-after-free")))
	require.False(t, Same(bare, parseSample(t, "user/gcc-asan-heap-overflow")))
}

func TestAnAssertionIsTheSameWithAndWithoutASanitizer(t *testing.T) {
	bugs := []string{"template", "lambda", "bounds"}
	for _, plain := range bugs {
		for _, checked := range bugs {
			same := Same(parseSample(t, "user/plain-assert-in-"+plain),
				parseSample(t, "user/clangxx-asan-assert-in-"+checked))
			require.Equal(t, plain == checked, same, "%s and %s", plain, checked)
		}
	}
}

func TestLeaksThroughOneWrapperDiffer(t *testing.T) {
	leak := func(caller string) *Report {
		frames := []Frame{{Function: "xmalloc", Line: 1}, {Function: caller, Line: 2}}
		return &Report{Class: Leak, Stacks: []Stack{{Frames: frames}}}
	}
	require.True(t, Same(leak("a"), leak("a")))
	require.False(t, Same(leak("a"), leak("b")))
}

func TestSilentDeathsMatchReportsOfTheirKind(t *testing.T) {
	segv := FromSignal(syscall.SIGSEGV, nil)
	abort := FromSignal(syscall.SIGABRT, nil)
	timeout := FromTimeout(nil)
	memory := FromOutOfMemory(nil)
	for sample, want := range map[string]*Report{
		"plain-null-write": segv, "gcc-asan-null-write": segv, "gcc-asan-recursion": segv, "written-debugger": segv,
		"plain-double-free": abort, "plain-check-depth": abort, "gxx-asan-throw": abort,
		"libfuzzer-spin": timeout, "libfuzzer-grab": memory, "gcc-asan-leak-one": nil, "gcc-asan-use-after-free": nil,
	} {
		for _, death := range []*Report{segv, abort, timeout, memory} {
			same := Same(parseSample(t, "user/"+sample), death)
			require.Equal(t, death == want, same, "%s and %s", sample, death.Title)
		}
	}
	require.True(t, timeout.IsHang())
	withOutput := FromTimeout([]byte("\x1b[1mstep \xff9\r\n"))
	require.Equal(t, "timeout\nThe output ended with:\nstep \ufffd9\n", withOutput.Text)
}

func TestReportSurvivesJSON(t *testing.T) {
	report := parseSample(t, "user/clang-asan-recursion")
	data, err := json.Marshal(report)
	require.NoError(t, err)
	var again Report
	require.NoError(t, json.Unmarshal(data, &again))
	require.Equal(t, *report, again)
}
