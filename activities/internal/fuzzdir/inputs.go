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

// maxFile is the size of the largest file that a case's snapshot takes.
const maxFile = 64 << 20

var (
	// libFuzzer may be given a prefix for its names. AFL++ has underscores where colons are not allowed.
	finding = regexp.MustCompile(`^(crash|leak|timeout|oom|slow-unit)-` +
		`|(crash|leak|timeout|oom|slow-unit)-[0-9a-f]{40}$` +
		`|^id[:_]\d{6}`)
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
	files, folders, err := listFolder(dir)
	if err != nil {
		return nil, fault.Setup("%v; give --inputs a folder that you can read", err)
	}
	hasFolder := func(name string) bool { return slices.Contains(folders, filepath.Join(dir, name)) }
	if hasFolder("queue") && hasFolder("crashes") {
		files = nil // this is an AFL++ instance, and its files are statistics
	}
	for _, folder := range folders {
		_, inner, _ := listFolder(folder) // an unreadable folder need not be the fuzzer's
		for _, candidate := range append(inner, folder) {
			if !aflFindings.MatchString(filepath.Base(candidate)) {
				continue
			}
			found, _, err := listFolder(candidate)
			if err != nil {
				found = []string{candidate} // so that Read reports the error
			}
			files = append(files, found...)
		}
	}
	return files, nil
}

// listFolder leaves out what cannot be an input, and follows links.
// With an error, it returns what it could read before it.
func listFolder(dir string) (files, folders []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if notAnInput.MatchString(entry.Name()) {
			continue
		}
		if isFolder(path) {
			folders = append(folders, path)
		} else {
			files = append(files, path)
		}
	}
	return files, folders, err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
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

var unsafeCharacters = regexp.MustCompile(`[^\w.-]+`)

// PlainName makes a file's name safe for a reproducer that does not quote it, and keeps its extension.
func PlainName(path string) string {
	const most = 80
	name := unsafeCharacters.ReplaceAllString(filepath.Base(path), "_")
	return strings.TrimLeft(name[max(0, len(name)-most):], ".-")
}
