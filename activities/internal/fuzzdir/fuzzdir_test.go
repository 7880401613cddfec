package fuzzdir

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// layOut makes files that each hold their own name.
func layOut(t *testing.T, names ...string) string {
	dir := t.TempDir()
	for _, name := range names {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(name), 0o644))
	}
	return dir
}

func inputsOf(t *testing.T, dir string) (names []string) {
	paths, err := Inputs(dir)
	require.NoError(t, err)
	for _, path := range paths {
		names = append(names, strings.TrimPrefix(path, dir+"/"))
	}
	return names
}

func TestLibFuzzersFolder(t *testing.T) {
	wanted := []string{"by-hand.json", "crash-1a", "leak-2b", "oom-3c", "timeout-4d"}
	prefixed := "png-slow-unit-" + strings.Repeat("a", 40)
	unwanted := []string{"slow-unit-5e", prefixed, "fuzz-0.log", ".hidden", "corpus/6f"}
	dir := layOut(t, slices.Concat(wanted, unwanted)...)
	require.Equal(t, wanted, inputsOf(t, dir))
}

func TestAFLsFolderAtAnyLevel(t *testing.T) {
	const found = "id:000000,sig:06,src:000001,op:havoc"
	dir := layOut(t,
		"default/crashes/"+found, "default/crashes/README.txt",
		"default/crashes.2026-01-31-09:15:00/id:000000", "default/hangs/id:000000",
		"default/queue/id:000000", "default/fuzzer_stats", "default/plot_data", "second/crashes/id:000000")
	own := []string{"crashes/" + found, "crashes.2026-01-31-09:15:00/id:000000", "hangs/id:000000"}
	all := []string{"default/" + own[0], "default/" + own[1], "default/" + own[2], "second/crashes/id:000000"}
	require.Equal(t, all, inputsOf(t, dir))
	require.Equal(t, own, inputsOf(t, dir+"/default"))
	require.Equal(t, []string{found}, inputsOf(t, dir+"/default/crashes"))
	require.Equal(t, "id_000000_sig_06_src_000001_op_havoc", PlainName(found))
}

func TestWhatCannotBeAnInputIsRefusedUnread(t *testing.T) {
	dir := layOut(t, "huge")
	require.NoError(t, os.Truncate(dir+"/huge", maxFile+1))
	require.NoError(t, syscall.Mkfifo(dir+"/pipe", 0o644))
	_, err := Read(dir + "/huge")
	require.ErrorContains(t, err, "over 64 MiB")
	_, err = Read(dir + "/pipe")
	require.ErrorContains(t, err, "not a plain file")
}

func TestSyzkallersWorkFolder(t *testing.T) {
	dir := layOut(t, "corpus.db",
		"crashes/a/description", "crashes/a/log0", "crashes/a/report0",
		"crashes/a/repro.report", "crashes/a/repro.prog", "crashes/a/repro.cprog",
		"crashes/b/description", "crashes/b/log0", "crashes/b/log1", "crashes/b/report0", "crashes/b/report1",
		"crashes/b/repro0", "crashes/b/repro.prog",
		"crashes/c/description", "crashes/c/log0")
	require.NoError(t, os.Chtimes(dir+"/crashes/b/report1", time.Time{}, time.Now().Add(-time.Hour)))
	folders, err := KernelCrashes(dir)
	require.NoError(t, err)
	require.Len(t, folders, 3)
	read := func(i int, withSyz bool) []string {
		found, err := ReadKernelCrash(folders[i], withSyz)
		require.NoError(t, err)
		return []string{string(found.Report), string(found.Reproducer)}
	}
	require.Equal(t, []string{"crashes/a/repro.report", "crashes/a/repro.cprog"}, read(0, true))
	require.Equal(t, []string{"crashes/b/report0", "crashes/b/repro.prog"}, read(1, true))
	require.Equal(t, []string{"crashes/b/report0", ""}, read(1, false))
	_, err = ReadKernelCrash(folders[2], true)
	require.ErrorContains(t, err, "neither a report nor a reproducer")
}
