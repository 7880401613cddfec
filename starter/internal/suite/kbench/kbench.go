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

// ErrNoRecord means that a file is JSON, but something other than records.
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

// rawRecord has the fields of both spellings, and those of a file that wraps records.
type rawRecord struct {
	ID          string     `json:"id"`
	BugID       string     `json:"bugId"`
	Title       string     `json:"title"`
	Fixes       []rawFix   `json:"fix-commits"`
	FixesCamel  []rawFix   `json:"fixCommits"`
	Parent      string     `json:"parent_of_fix_commit"`
	ParentCamel string     `json:"parentOfFixCommit"`
	Patch       string     `json:"patch"`
	Message     string     `json:"patchMessage"`
	Files       []string   `json:"patch_modified_files"`
	FilesCamel  []string   `json:"patchModifiedFiles"`
	Report      string     `json:"raw_crash_report"`
	ReportCamel string     `json:"rawCrashReport"`
	Crashes     []rawCrash `json:"crashes"`

	Dataset []json.RawMessage `json:"dataset"`
}

type rawFix struct {
	Hash      string `json:"hash"`
	HashCamel string `json:"hashValue"`
}

type rawCrash struct {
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
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("it is not JSON after %d records: %w", len(records), err)
		}
		records = append(records, recordsOf(value)...)
	}
	if len(records) == 0 {
		return nil, ErrNoRecord
	}
	return records, nil
}

// recordsOf unwraps lists at any depth. A value with a field of the wrong type is decoded as far as it goes,
// so that the error can be told of the record that has it.
func recordsOf(value json.RawMessage) (records []Record) {
	var raw rawRecord
	var err error
	if bytes.HasPrefix(value, []byte("[")) {
		err = json.Unmarshal(value, &raw.Dataset)
	} else {
		err = json.Unmarshal(value, &raw)
	}
	for _, inner := range raw.Dataset {
		records = append(records, recordsOf(inner)...)
	}
	if cmp.Or(raw.ID, raw.BugID, raw.Parent, raw.ParentCamel) == "" {
		return records
	}
	record := raw.record()
	if err != nil {
		record.Problem = err.Error()
	}
	return append(records, record)
}

func (raw rawRecord) record() Record {
	var crash rawCrash
	var fix rawFix
	if len(raw.Crashes) > 0 {
		crash = raw.Crashes[0]
	}
	if fixes := slices.Concat(raw.Fixes, raw.FixesCamel); len(fixes) > 0 {
		fix = fixes[0]
	}
	r := Record{
		ID:            cmp.Or(raw.ID, raw.BugID),
		Title:         raw.Title,
		Parent:        cmp.Or(raw.Parent, raw.ParentCamel),
		FixCommit:     cmp.Or(fix.Hash, fix.HashCamel),
		Patch:         raw.Patch,
		Message:       raw.Message,
		Files:         slices.Concat(raw.Files, raw.FilesCamel),
		Config:        Text{cmp.Or(crash.Config, crash.ConfigCamel), cmp.Or(crash.ConfigLink, crash.ConfigLinkCamel)},
		Report:        Text{cmp.Or(raw.Report, raw.ReportCamel), cmp.Or(crash.ReportLink, crash.ReportLinkCamel)},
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
