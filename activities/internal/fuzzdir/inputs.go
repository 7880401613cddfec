// Package fuzzdir reads the folders that fuzzers leave their findings in. It never writes to them.
package fuzzdir

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
)

// maxFile is the most that a case's snapshot takes.
const maxFile = 64 << 20

var (
	// libFuzzer may be given a prefix for its names. AFL++ has underscores where colons are not allowed.
	finding = regexp.MustCompile(`^(crash|leak|timeout|oom|slow-unit)-|(crash|leak|timeout|oom|slow-unit)-[0-9a-f]{40}$|^id[:_]\d{6}`)
	// A slow unit ended by itself, and so is no crash.
	notAnInput = regexp.MustCompile(`^\.|^README|^fuzz-\d+\.log$|^slow-unit-|slow-unit-[0-9a-f]{40}$`)
	// AFL++ adds the date to these folders when it resumes.
	aflFindings = regexp.MustCompile(`^(crashes|hangs)(\.[\d:-]+)?$`)
)

// IsFinding reports whether a file has a name that libFuzzer or AFL++ gives to what it finds.
func IsFinding(name string) bool { return finding.MatchString(name) }

// Inputs lists the files of a folder that may crash a program: its own, and those of AFL++'s
// crashes and hangs one or two levels down. Other folders hold corpora, and are left alone.
func Inputs(dir string) ([]string, error) {
	files, folders, err := split(dir)
	if err != nil {
		return nil, fault.Setup("%v; give --inputs a folder that you can read", err)
	}
	if slices.Contains(folders, filepath.Join(dir, "queue")) && slices.Contains(folders, filepath.Join(dir, "crashes")) {
		files = nil // an AFL++ instance's own statistics
	}
	for _, folder := range folders {
		_, inner, _ := split(folder) // a folder that cannot be read may be anyone's
		for _, candidate := range append(inner, folder) {
			if !aflFindings.MatchString(filepath.Base(candidate)) {
				continue
			}
			found, _, err := split(candidate)
			if err != nil {
				found = []string{candidate} // Read reports it
			}
			files = append(files, found...)
		}
	}
	return files, nil
}

func split(dir string) (files, folders []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if notAnInput.MatchString(entry.Name()) {
			continue
		} else if info, err := os.Stat(path); err == nil && info.IsDir() {
			folders = append(folders, path)
		} else {
			files = append(files, path)
		}
	}
	return files, folders, err
}

// Read returns a file's content. It refuses what is too large, and what might never end, such as a pipe.
func Read(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a plain file", filepath.Base(path))
	case info.Size() > maxFile:
		return nil, fmt.Errorf("%s is over %d MiB", filepath.Base(path), maxFile>>20)
	}
	return os.ReadFile(path)
}

var awkward = regexp.MustCompile(`[^\w.-]+`)

// PlainName makes a file's name safe for a reproducer that does not quote it, and keeps its extension.
func PlainName(path string) string {
	const most = 80
	name := awkward.ReplaceAllString(filepath.Base(path), "_")
	return strings.TrimLeft(name[max(0, len(name)-most):], ".-")
}
