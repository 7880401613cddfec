package fuzzdir

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/text"
)

const maxTitle = 200

// KernelCrash is one folder under a syzkaller work folder's crashes.
type KernelCrash struct {
	Title string
	// Hits counts the logs that syzkaller has kept.
	Hits               int
	Report, Reproducer []byte
	// Syz says that Reproducer is a syzkaller program, not C.
	Syz bool
	// Program is the syzkaller program that a C reproducer was made from.
	Program []byte
}

// KernelCrashes lists the crashes' folders, given a work folder or its crashes.
func KernelCrashes(dir string) ([]string, error) {
	if crashes := filepath.Join(dir, "crashes"); isFolder(crashes) {
		dir = crashes
	}
	_, folders, err := listFolder(dir)
	if err != nil {
		return nil, fault.Setup("%v; give --syzkaller the manager's work folder", err)
	}
	return folders, nil
}

var (
	logName    = regexp.MustCompile(`^log\d+$`)
	reportName = regexp.MustCompile(`^report\d+$`)
)

// ReadKernelCrash reads one crash's folder. withSyz says whether syzkaller programs can be run.
func ReadKernelCrash(dir string, withSyz bool) (found KernelCrash, err error) {
	description, err := Read(filepath.Join(dir, "description"))
	if err != nil {
		return found, err
	}
	found.Title = text.Line(strings.TrimPrefix(text.Decode(description), "\ufeff"), maxTitle)
	files, _, err := listFolder(dir)
	if err != nil {
		return found, err
	}
	// The numbers are reused, so only the time tells which report is the latest.
	var latestTime time.Time
	var latestReport string
	for _, path := range files {
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		name := filepath.Base(path)
		if logName.MatchString(name) {
			found.Hits++
		}
		if reportName.MatchString(name) && info.ModTime().After(latestTime) {
			latestTime = info.ModTime()
			latestReport = path
		}
	}
	found.Report = readFirst(filepath.Join(dir, "repro.report"), latestReport)
	found.Reproducer = readFirst(filepath.Join(dir, "repro.cprog"))
	if found.Reproducer != nil {
		found.Program = readFirst(filepath.Join(dir, "repro.prog"))
	} else if withSyz {
		found.Reproducer = readFirst(filepath.Join(dir, "repro.prog"))
		found.Syz = true
	}
	if found.Report == nil && found.Reproducer == nil {
		return found, errors.New(found.Title + " has neither a report nor a reproducer that can be run")
	}
	return found, nil
}

// readFirst returns the content of the first file that can be read and is not empty, or nil.
func readFirst(paths ...string) []byte {
	for _, path := range paths {
		if content, err := Read(path); err == nil && len(content) > 0 {
			return content
		}
	}
	return nil
}
