package kbench

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	"github.com/stretchr/testify/require"
)

const (
	dashed = `{"version": 1, "id": "00aa", "title": "WARNING in demo_bind",
 "fix-commits": [{"title": "demo: check", "hash": "222222222222"}], "parent_of_fix_commit": "111111111111",
 "patch": "diff", "patch_modified_files": ["demo.c"], "cause_commit_date": null, "raw_crash_report": "report",
 "crashes": [{"architecture": "amd64", "kernel-config": "/text?x=1", "kernel-config-data": "CONFIG_X=y",
  "c-reproducer": "/text?x=2",
  "syz-reproducer": "/text?x=3", "syz-reproducer-data": "demo()", "crash-report-link": "/text?x=4"}]}`
	camel = `{"bugId": "00aa", "title": "WARNING in demo_bind",
 "fixCommits": [{"hashValue": "222222222222"}], "parentOfFixCommit": "111111111111",
 "patch": "diff", "patchMessage": null, "patchModifiedFiles": ["demo.c"], "rawCrashReport": "report",
 "crashes": [{"kernelConfigLink": "/text?x=1", "kernelConfig": "CONFIG_X=y",
  "cReproducerLink": "/text?x=2", "cReproducer": null,
  "syzReproducerLink": "/text?x=3", "syzReproducer": "demo()", "crashReportLink": "/text?x=4"}]}`
)

func read(t *testing.T, content string) ([]Record, error) {
	path := filepath.Join(t.TempDir(), "records.json")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	return Read(path)
}

func TestBothSpellingsInEveryWrapping(t *testing.T) {
	want := Record{
		ID:            "00aa",
		Title:         "WARNING in demo_bind",
		Parent:        "111111111111",
		FixCommit:     "222222222222",
		Patch:         "diff\n",
		Files:         []string{"demo.c"},
		Config:        Text{"CONFIG_X=y", "/text?x=1"},
		CReproducer:   Text{Link: "/text?x=2"},
		SyzReproducer: Text{"demo()", "/text?x=3"},
		Report:        Text{"report", "/text?x=4"},
	}
	for _, content := range []string{
		dashed + "\n" + camel,
		"\ufeff[" + dashed + ",\r\n" + camel + "]",
		`{"dataset": [` + camel + "," + dashed + `], "kCache": {}}`,
	} {
		records, err := read(t, content)
		require.NoError(t, err)
		require.Equal(t, []Record{want, want}, records)
	}
}

func TestAFaultyRecordCostsOnlyItself(t *testing.T) {
	for want, change := range map[string][]string{
		"no parent":               {`"111111111111"`, `"--all"`},
		"for arm64":               {"amd64", "arm64"},
		"no id":                   {`"00aa"`, `""`},
		"no kernel configuration": {"kernel-config", "other"},
		"no reproducer":           {"reproducer", "other"},
		"patch":                   {`"diff"`, "7"},
	} {
		records, err := read(t, "["+strings.ReplaceAll(dashed, change[0], change[1])+","+camel+"]")
		require.NoError(t, err)
		require.Contains(t, records[0].Problem, want)
		require.Empty(t, records[1].Problem)
	}
	_, err := read(t, `["00aa", "00bb"] {"bugs": []}`)
	require.ErrorIs(t, err, ErrNoRecord)
	_, err = read(t, dashed+camel[:50])
	require.ErrorContains(t, err, "not JSON after 1 records")
	for _, stray := range []string{"]", "}"} {
		_, err = read(t, dashed+stray+camel)
		require.ErrorContains(t, err, "not JSON after 1 records", "the records after it must not vanish")
	}
}

// TestPublishedRecords needs CODE_RESEARCHER_KBENCH to name a copy of the benchmark's folder of 279 records,
// which is published as Kernel_Benchmark.
func TestPublishedRecords(t *testing.T) {
	dir := os.Getenv("CODE_RESEARCHER_KBENCH")
	if dir == "" {
		t.Skip("CODE_RESEARCHER_KBENCH is not set")
	}
	paths, err := filepath.Glob(filepath.Join(dir, "*.json"))
	require.NoError(t, err)
	require.Len(t, paths, 279)
	var withC, oneFile int
	for _, path := range paths {
		records, err := Read(path)
		require.NoError(t, err)
		require.Len(t, records, 1)
		r := records[0]
		require.Empty(t, r.Problem, path)
		require.Equal(t, filepath.Base(path), r.ID+".json")
		require.Len(t, r.FixCommit+r.Parent, 80, path)
		require.Regexp(t, `^/text\?tag=KernelConfig&\S+$`, r.Config.Link)
		require.Regexp(t, `^/text\?tag=CrashReport&\S+$`, r.Report.Link)
		require.Regexp(t, `^/text\?tag=ReproSyz&`, r.SyzReproducer.Link)
		files, _, err := gitdiff.Parse(strings.NewReader(r.Patch))
		require.NoError(t, err, path)
		for _, name := range r.Files {
			hasName := func(f *gitdiff.File) bool { return f.OldName == name || f.NewName == name }
			require.True(t, slices.ContainsFunc(files, hasName), "%s: %s", path, name)
		}
		if r.CReproducer.Given() {
			withC++
		}
		if len(r.Files) == 1 {
			oneFile++
		}
		respelt, err := read(t, respell(t, path))
		require.NoError(t, err)
		require.Equal(t, records, respelt)
	}
	require.Equal(t, []int{273, 235}, []int{withC, oneFile})
}

// respell writes a record as kGymSuite would.
func respell(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	require.True(t, json.Valid(content))
	renamed := strings.NewReplacer(
		`"id":`, `"bugId":`,
		`"hash":`, `"hashValue":`,
		`-reproducer":`, `-reproducer-link":`,
		`"kernel-config":`, `"kernel-config-link":`,
	).Replace(string(content))
	keys := regexp.MustCompile(`(?m)^\s*"[\w-]+":`)
	joints := regexp.MustCompile(`[-_]\w`)
	return keys.ReplaceAllStringFunc(renamed, func(key string) string {
		return joints.ReplaceAllStringFunc(key, func(joint string) string { return strings.ToUpper(joint[1:]) })
	})
}
