package crash

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEachSignFindsTheThreadThatCrashed(t *testing.T) {
	const (
		busy    = "Thread 1 (Thread 0x7f10 (LWP 71)):\n#0  0x01 in spin (n=1) at a.c:1\n"
		crashed = "Thread 2 (Thread 0x7f20 (LWP 72)):\n#0  0x02 in poke (p=0x0) at b.c:2\n" +
			"#1  0x03 in run () at b.c:9\n"
		waiting = "Thread 3 (Thread 0x7f30 (LWP 73)):\n#0  0x04 in poll () from /lib/libc.so.6\n" +
			"#1  0x05 in listen_on () at c.c:3\n"
		signal   = "Program received signal SIGSEGV, Segmentation fault.\n"
		numbered = "Thread 2 received signal SIGSEGV, Segmentation fault.\n"
		core     = "Program terminated with signal SIGSEGV, Segmentation fault.\n"
	)
	firstOfCore := []string{strings.Replace(busy, "Thread 1", "Thread 2", 1), strings.Replace(crashed, "2", "1", 1)}
	for sign, c := range map[string]struct {
		intro   string
		threads []string
	}{
		"number":         {numbered, []string{busy, crashed, waiting}},
		"switch":         {signal + "[Switching to Thread 0x7f20 (LWP 72)]\n", []string{busy, crashed, waiting}},
		"current thread": {core + "[Current thread is 2 (Thread 0x7f20 (LWP 72))]\n", []string{busy, crashed, waiting}},
		"stopping place": {signal + "0x02 in poke (p=0x0) at b.c:2\n", []string{busy, crashed, waiting}},
		"core file":      {core, firstOfCore},
		"others wait":    {signal, []string{crashed, waiting}},
	} {
		for first := range c.threads {
			r := parseText(t, c.intro+strings.Join(slices.Concat(c.threads[first:], c.threads[:first]), "\n"))
			require.Equal(t, "fatal signal SIGSEGV in poke", r.Title, sign)
			require.Len(t, r.Frames(), 2, sign)
			require.Len(t, r.Stacks, len(c.threads), sign)
		}
	}
	for _, log := range []string{signal + busy + crashed, numbered + busy} {
		r := parseText(t, log)
		require.Equal(t, "fatal signal SIGSEGV in an unknown thread", r.Title)
		require.Empty(t, r.Frames())
		require.Empty(t, r.GuiltyFile)
		require.Contains(t, r.Text, "Nothing shows")
	}
}

func TestTheCrashSurvivesHundredsOfThreads(t *testing.T) {
	log := "Thread 1 \"pool\" received signal SIGSEGV, Segmentation fault.\n"
	for thread := 400; thread > 0; thread-- {
		log += fmt.Sprintf("\nThread %d (LWP %d):\n#0  0x01 in job%d (n=1) at pool.c:1\n", thread, thread, thread)
	}
	r := parseText(t, log)
	require.Equal(t, "fatal signal SIGSEGV in job1", r.Title)
	require.Contains(t, r.Text, " in job1 (")
	require.LessOrEqual(t, len(r.Text), maxText)
	require.Len(t, r.Stacks, maxStacks)
}
