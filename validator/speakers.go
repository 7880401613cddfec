package validator

import (
	"bytes"
	"debug/elf"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/code-researcher/code-researcher/internal/buildtree"
)

// speaker is who printed a line such as "x: line 1: y: not found". A shell says so of a program that it cannot start,
// but a parser or an interpreter under test may say the same of its input.
type speaker int

const (
	unknownSpeaker speaker = iota
	shellSpeaker
	programSpeaker
)

// speakers tells who is meant by the name at the start of such a line.
type speakers struct {
	// command is the case's `reproduce`.
	command string
	build   *buildtree.Copy
	caseDir string
	// files has the paths of the build's and the case's files, by the last part. It is filled when first needed.
	files map[string][]string
}

var (
	// shellName matches a shell of the system's, and the name of a script.
	shellName = regexp.MustCompile(`^((/usr)?/bin/)?(ba|da|a|k|z)?sh$|\.(ba)?sh$`)
	shebang   = regexp.MustCompile(`^#!.*\b(ba|da|a|k|z)?sh\b`)
)

// identify is given the guest path of the run's input too.
func (s *speakers) identify(name, input string) speaker {
	base := path.Base(name)
	if input != "" && base == path.Base(input) {
		if s.givesToShell(`\$\{?INPUT`) {
			return shellSpeaker
		}
		return programSpeaker
	}
	if shellName.MatchString(name) || s.givesToShell(`(\S*/)?`+regexp.QuoteMeta(base)) {
		return shellSpeaker
	}
	// libtool puts a script in front of a program of the same name.
	found := unknownSpeaker
	for _, file := range s.find(base) {
		if guest, inRoot := strings.CutPrefix(file, s.build.Root()); inRoot && isImagesOwn(s.build, guest) {
			continue
		}
		start := readStart(file)
		if shebang.Match(start) {
			return shellSpeaker
		}
		if bytes.HasPrefix(start, []byte(elf.ELFMAG)) {
			found = programSpeaker
		}
	}
	return found
}

// givesToShell reports whether the command has one of the system's shells run a file that matches a pattern.
func (s *speakers) givesToShell(pattern string) bool {
	matched, _ := regexp.MatchString(`(^|[\s;&|(]|/bin/)(ba|da)?sh +(-\w+ +)*["']?`+pattern+`\b`, s.command)
	return matched // a name that is not UTF-8 makes no pattern, and is no script's
}

func (s *speakers) find(base string) []string {
	if s.files == nil {
		s.files = map[string][]string{}
		for _, folder := range []string{string(s.build.Dirs) + "/", s.caseDir} {
			// What cannot be read stays unknown.
			_ = filepath.WalkDir(folder, func(name string, entry fs.DirEntry, err error) error {
				if err == nil && entry.Type().IsRegular() {
					s.files[entry.Name()] = append(s.files[entry.Name()], name)
				}
				return nil
			})
		}
	}
	return s.files[base]
}

// readStart returns the first bytes of a plain file, or nothing.
func readStart(name string) []byte {
	if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 100))
	return start
}
