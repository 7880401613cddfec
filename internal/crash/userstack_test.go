package crash

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestARelativePathMayHoldSpaces(t *testing.T) {
	for text, want := range map[string]Frame{
		"name my proj/lib.c:7": {Function: "name", File: "my proj/lib.c", Line: 7},
		"Grid::at(int, int) const my old/a.cc:3:9": {
			Function: "Grid::at(int, int) const", File: "my old/a.cc", Line: 3,
		},
		"Grid::at(int) const a.cc:3":      {Function: "Grid::at(int) const", File: "a.cc", Line: 3},
		"pop (r=0x0) at my proj/ring.c:9": {Function: "pop", File: "my proj/ring.c", Line: 9},
		"operator bool a.cc:3":            {Function: "operator bool", File: "a.cc", Line: 3},
	} {
		got, _ := parseUserFrame(text)
		require.Equal(t, want, got, text)
	}
}

// Only the C library's own functions make their callees the runtime's.
func TestAProjectsNamesakeOfALibraryFunctionIsItsOwn(t *testing.T) {
	for want, stack := range map[string]string{
		"regexec":    "#0 0x1 in regexec lib/regexec.c:4\n#1 0x2 in main a.c:1",
		"put_digits": "#0 0x1 in put_digits lib/printf.c:4\n#1 0x2 in printf lib/printf.c:9\n#2 0x3 in main a.c:1",
		"inflate":    "#0 0x1 in inflate (/bin/prog+0x1)\n#1 0x2 in main a.c:1",
		"by_rank":    "#0 0x1 in by_rank (/bin/prog+0x1)\n#1 0x2 in qsort (/bin/prog+0x2)\n#2 0x3 in main a.c:1",
		"on_alarm": "#0 0x1 in on_alarm (/bin/prog+0x1)\n#1 0x2  (/lib/libc.so.6+0x2)\n" +
			"#2 0x3 in read (/bin/prog+0x3)\n#3 0x4 in main a.c:1",
	} {
		report := parseText(t, "==1==ERROR: AddressSanitizer: SEGV on unknown address\n"+stack)
		require.Equal(t, "ASan: SEGV in "+want, report.Title)
	}
}

func TestValgrindsLibraryFramesAreKnownWithoutFolders(t *testing.T) {
	for _, calls := range [][]string{
		{"buffered_vfprintf (vfprintf-internal.c:1748)", "__fxprintf (fxprintf.c:81)", "perror_internal (perror.c:39)"},
		{"_Exit (_exit.c:30)", "__run_exit_handlers (exit.c:139)", "exit (exit.c:146)"},
		{"re_compile_internal (regcomp.c:752)", "regcomp@@GLIBC_2.2.5 (regcomp.c:489)"},
		{"mkdir (syscall-template.S:120)"},
	} {
		log := "==7== Invalid read of size 1\n==7==    at 0x1: " +
			strings.Join(append(calls, "complain (log.c:3)"), "\n==7==    by 0x2: ")
		require.Equal(t, "Valgrind: invalid-access Read in complain", parseText(t, log).Title)
	}
}

func TestANoteMayFollowADebuggersFrame(t *testing.T) {
	report := parseText(t, "#0  0x01 in pop (r=0x0) at ring.c:9   <-- r is null\n")
	require.Equal(t, []Frame{{Function: "pop", File: "ring.c", Line: 9}}, report.Frames())
}
