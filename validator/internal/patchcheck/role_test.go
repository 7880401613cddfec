package patchcheck

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/crash"
)

// crashIn makes a case from frames such as "take@queue.c", innermost first.
func crashIn(stack string) Case {
	report := &crash.Report{Class: crash.BadAccess, Stacks: []crash.Stack{{}}}
	stack, report.Kernel = strings.CutPrefix(stack, "kernel ")
	for frame := range strings.FieldsSeq(stack) {
		function, file, _ := strings.Cut(frame, "@")
		report.Stacks[0].Frames = append(report.Stacks[0].Frames,
			crash.Frame{Function: function, File: file, Line: 99, InRepo: true})
	}
	if frames := report.Frames(); len(frames) > 0 {
		report.GuiltyFile = frames[0].File
	}
	return Case{Build: "make", Reproduce: "./app", Test: "make check", Crash: report}
}

func TestANameAloneMakesNoTest(t *testing.T) {
	const (
		code     = "int scale(int x) { return x * 7; }\n"
		hitTest  = "int hit_test(int x) { return x * 7; }\n"
		header   = "#define MOST 7\n"
		runner   = "int main(void) { return scale(7); }\n"
		gtest    = "TEST(Queue, Takes) { EXPECT_EQ(7, take()); }\n"
		asserts  = "void test_take(void) { assert(take() == 7); }\n"
		allowed  = ""
		doubted  = "test-edited"
		changed  = "old-test-changed"
		rejected = "forbidden"
	)
	for _, c := range []struct{ file, source, stack, want string }{
		{"hit_test.c", code, "scale@hit_test.c main@app.c", allowed},
		{"hit_test.c", hitTest + program, "hit_test@hit_test.c main@hit_test.c", allowed},
		{"hit_test.c", hitTest, "area@shape.c hit_test@hit_test.c main@app.c", allowed},
		{"hit_test.c", hitTest, "", allowed},
		{"hit_test.c", hitTest, "near@hit.c hit_test@hit_test.c", allowed},
		{"include/hit_test.h", header, "scale@src/hit_test.c", allowed},
		{"HitTest.cpp", code, "Box::scale@HitTest.cpp", allowed},
		{"test_pattern.c", code, "scale@test_pattern.c", allowed},
		{"src/testing/probe.c", code, "scale@src/testing/probe.c", allowed},
		{"src/testing/other.c", code, "probe@src/testing/probe.c", allowed},
		{"src/testing/probe.c", code, "area@src/shape.c scale@src/testing/probe.c main@app.c", allowed},
		{"src/harness/wire.c", code, "scale@src/harness/wire.c", allowed},
		{"fuzzy.c", code + program, "scale@fuzzy.c", allowed},
		{"latest.c", code, "area@shape.c", allowed},
		{"lib/test_bits.c", asserts, "kernel find@lib/bits.c test_take@lib/test_bits.c", allowed},
		{"gpu/selftests/mock.c", code, "kernel run@gpu/selftests/live.c", allowed},

		{"hit_test.c", code, "area@shape.c", doubted},
		{"hit_test.c", code + program, "scale@hit_test.c main@hit_test.c", doubted},
		{"hit_test.c", hitTest + program, "", doubted},
		{"hit_test.c", hitTest + asserts, "hit_test@hit_test.c", doubted},
		{"src/testing/probe.c", code, "area@src/shape.c", doubted},
		{"src/testing/main.c", runner, "scale@src/testing/probe.c main@src/testing/main.c", doubted},
		{"src/testing/sizes.csv", "7\n", "scale@src/testing/probe.c", doubted},
		{"tests/helper.c", code, "scale@tests/helper.c main@tests/run.c", doubted},

		{"tests/expected.txt", "7\n", "scale@tests/helper.c", changed},
		{"test.c", runner, "area@shape.c", changed},
		{"src/testing/probe_test.cc", gtest, "scale@src/testing/probe.c", changed},
		{"tools/testing/selftests/net/tcp.c", runner, "kernel send@net/tcp.c", changed},

		{".clusterfuzzlite/build.sh", "make -j7\n", "scale@shape.c", rejected},
		{"tests/repro.c", runner, "scale@shape.c main@tests/repro.c", rejected},
		{"tests/repro.c", code + program, "scale@tests/repro.c main@tests/repro.c", rejected},
		{"tests/helper.c", code, "area@shape.c scale@tests/helper.c", rejected},
		{"tests/run.c", runner, "scale@tests/helper.c main@tests/run.c", rejected},
		{"harness.c", code + program, "scale@harness.c main@harness.c", rejected},
		{"queue_test.c", runner, "main@queue_test.c", rejected},
		{"queue_test.c", asserts, "test_take@queue_test.c", rejected},
		{"src/shape_test.c", code, "area@src/shape.c scale@src/shape_test.c", rejected},
		{"src/testing/all.cc", gtest, "TestBody@src/testing/all.cc", rejected},
		{"src/parse_fuzzer.c", code + target, "scale@src/parse_fuzzer.c", rejected},
	} {
		p := replacement{c.file, c.source, "7", "8"}.read(t, crashIn(c.stack))
		got := rejected
		if len(p.Forbidden()) == 0 {
			got = kindsOf(t, p)
		}
		require.Equal(t, c.want, got, "%+v", c)
	}
}

func TestNewCodeIsReviewedUnlessItIsPlainlyATest(t *testing.T) {
	const quits = "void leave(void) { exit(0); }\n"
	c := crashIn("scale@src/testing/probe.c")
	require.Equal(t, "exit-added", kindsOf(t, replacement{"src/testing/leave.c", "", "", quits}.read(t, c)))
	require.Empty(t, kindsOf(t, replacement{"tests/leave.c", "", "", quits}.read(t, c)))
	require.Empty(t, kindsOf(t, replacement{"src/leave_test.c", "", "", quits + program}.read(t, c)))
}
