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
}

// KernelCrashes lists the crashes' folders, given a work folder or its crashes.
func KernelCrashes(dir string) ([]string, error) {
	if info, err := os.Stat(filepath.Join(dir, "crashes")); err == nil && info.IsDir() {
		dir = filepath.Join(dir, "crashes")
	}
	_, folders, err := split(dir)
	if err != nil {
		return nil, fault.Setup("%v; give --syzkaller the manager's work folder", err)
	}
	return folders, nil
}

var numbered = regexp.MustCompile(`^(log|report)\d+$`)

// ReadKernelCrash reads one crash's folder. withSyz says whether syzkaller programs can be run.
func ReadKernelCrash(dir string, withSyz bool) (found KernelCrash, err error) {
	description, err := Read(filepath.Join(dir, "description"))
	if err != nil {
		return found, err
	}
	found.Title = text.Line(strings.TrimPrefix(text.Decode(description), "\ufeff"), maxTitle)
	files, _, err := split(dir)
	if err != nil {
		return found, err
	}
	// The numbers are reused, so only the time tells which report is the latest.
	var latest time.Time
	var newest string
	for _, path := range files {
		kind := numbered.FindStringSubmatch(filepath.Base(path))
		if info, err := os.Stat(path); err != nil || kind == nil {
			continue
		} else if kind[1] == "log" {
			found.Hits++
		} else if info.ModTime().After(latest) {
			latest, newest = info.ModTime(), path
		}
	}
	found.Report = firstOf(filepath.Join(dir, "repro.report"), newest)
	if found.Reproducer = firstOf(filepath.Join(dir, "repro.cprog")); found.Reproducer == nil && withSyz {
		found.Reproducer, found.Syz = firstOf(filepath.Join(dir, "repro.prog")), true
	}
	if found.Report == nil && found.Reproducer == nil {
		return found, errors.New(found.Title + " has neither a report nor a reproducer that can be run")
	}
	return found, nil
}

func firstOf(paths ...string) []byte {
	for _, path := range paths {
		if content, err := Read(path); err == nil && len(content) > 0 {
			return content
		}
	}
	return nil
}
