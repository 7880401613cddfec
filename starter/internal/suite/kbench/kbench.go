// Package kbench reads the records of kBenchSyz, a benchmark of kernel crashes with known fixes.
//
// It has been published in two spellings: syzbot's own ("fix-commits", "kernel-config") and kGymSuite's
// ("fixCommits", "kernelConfigLink"). A file holds one record, a list of them, one a line, or a list under "dataset".
package kbench

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFile allows for the whole benchmark in one file, with every configuration and reproducer in it.
const maxFile = 2 << 30

// ErrNoRecord means that a file is JSON, but something else than records.
var ErrNoRecord = errors.New("it holds no kBenchSyz record")

// Record is one bug.
type Record struct {
	ID, Title string
	// Parent is the commit before FixCommit, where the bug is built.
	Parent, FixCommit string
	// Patch is the maintainers' diff. Message is theirs too, and few records have it.
	Patch, Message string
	// Files are those that the record says the fix changes.
	Files                                      []string
	Config, Report, CReproducer, SyzReproducer Text
	// Problem says why the record cannot be used, if it cannot.
	Problem string
}

// Text is a file that a record holds, or only links to on syzbot.
type Text struct{ Content, Link string }

// Given reports whether the record has the file in either way.
func (t Text) Given() bool { return t != Text{} }

type written struct {
	ID          string         `json:"id"`
	BugID       string         `json:"bugId"`
	Title       string         `json:"title"`
	Fixes       []writtenFix   `json:"fix-commits"`
	FixesCamel  []writtenFix   `json:"fixCommits"`
	Parent      string         `json:"parent_of_fix_commit"`
	ParentCamel string         `json:"parentOfFixCommit"`
	Patch       string         `json:"patch"`
	Message     string         `json:"patchMessage"`
	Files       []string       `json:"patch_modified_files"`
	FilesCamel  []string       `json:"patchModifiedFiles"`
	Report      string         `json:"raw_crash_report"`
	ReportCamel string         `json:"rawCrashReport"`
	Crashes     []writtenCrash `json:"crashes"`

	Dataset []json.RawMessage `json:"dataset"`
}

type writtenFix struct {
	Hash      string `json:"hash"`
	HashCamel string `json:"hashValue"`
}

type writtenCrash struct {
	Architecture    string `json:"architecture"`
	ConfigLink      string `json:"kernel-config"`
	ConfigLinkCamel string `json:"kernelConfigLink"`
	Config          string `json:"kernel-config-data"`
	ConfigCamel     string `json:"kernelConfig"`
	CLink           string `json:"c-reproducer"`
	CLinkCamel      string `json:"cReproducerLink"`
	C               string `json:"c-reproducer-data"`
	CCamel          string `json:"cReproducer"`
	SyzLink         string `json:"syz-reproducer"`
	SyzLinkCamel    string `json:"syzReproducerLink"`
	Syz             string `json:"syz-reproducer-data"`
	SyzCamel        string `json:"syzReproducer"`
	ReportLink      string `json:"crash-report-link"`
	ReportLinkCamel string `json:"crashReportLink"`
}

// Read returns the records of a file. One that is faulty comes with its Problem, and costs the others nothing.
func Read(path string) (records []Record, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxFile {
		return nil, fmt.Errorf("it is over %d GiB", maxFile>>30)
	}
	decoder := json.NewDecoder(transform.NewReader(io.LimitReader(file, maxFile), unicode.BOMOverride(transform.Nop)))
	for {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("it is not JSON after %d records: %w", len(records), err)
		}
		records = append(records, recordsOf(value)...)
	}
	if len(records) == 0 {
		return nil, ErrNoRecord
	}
	return records, nil
}

func recordsOf(value json.RawMessage) (records []Record) {
	var w written
	var err error
	if bytes.HasPrefix(value, []byte("[")) {
		err = json.Unmarshal(value, &w.Dataset)
	} else {
		err = json.Unmarshal(value, &w)
	}
	for _, inner := range w.Dataset {
		records = append(records, recordsOf(inner)...)
	}
	if cmp.Or(w.ID, w.BugID, w.Parent, w.ParentCamel) == "" {
		return records
	}
	record := w.record()
	if err != nil {
		record.Problem = err.Error()
	}
	return append(records, record)
}

func (w written) record() Record {
	var crash writtenCrash
	var fix writtenFix
	if len(w.Crashes) > 0 {
		crash = w.Crashes[0]
	}
	if fixes := slices.Concat(w.Fixes, w.FixesCamel); len(fixes) > 0 {
		fix = fixes[0]
	}
	r := Record{
		ID: cmp.Or(w.ID, w.BugID), Title: w.Title, Parent: cmp.Or(w.Parent, w.ParentCamel), FixCommit: cmp.Or(fix.Hash, fix.HashCamel),
		Patch: w.Patch, Message: w.Message, Files: append(w.Files, w.FilesCamel...),
		Config:        Text{cmp.Or(crash.Config, crash.ConfigCamel), cmp.Or(crash.ConfigLink, crash.ConfigLinkCamel)},
		Report:        Text{cmp.Or(w.Report, w.ReportCamel), cmp.Or(crash.ReportLink, crash.ReportLinkCamel)},
		CReproducer:   Text{cmp.Or(crash.C, crash.CCamel), cmp.Or(crash.CLink, crash.CLinkCamel)},
		SyzReproducer: Text{cmp.Or(crash.Syz, crash.SyzCamel), cmp.Or(crash.SyzLink, crash.SyzLinkCamel)},
	}
	if r.Patch != "" && !strings.HasSuffix(r.Patch, "\n") {
		r.Patch += "\n"
	}
	if !commitID.MatchString(r.FixCommit) {
		r.FixCommit = ""
	}
	r.Problem = r.problem(crash.Architecture)
	return r
}

var commitID = regexp.MustCompile(`^[0-9a-f]{12,64}$`)

func (r Record) problem(architecture string) string {
	switch {
	case r.ID == "":
		return "the record has no id"
	case !commitID.MatchString(r.Parent):
		return "the record names no parent of its fix"
	case !r.Config.Given():
		return "the record has no kernel configuration"
	case !r.CReproducer.Given() && !r.SyzReproducer.Given():
		return "the record has no reproducer"
	case architecture != "" && architecture != "amd64":
		return fmt.Sprintf("the record is for %s, and only amd64 kernels are built", architecture)
	}
	return ""
}
