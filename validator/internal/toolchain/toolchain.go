// Package toolchain identifies the compilers, assemblers and linkers that a build made of shell commands can reach.
//
// It runs nothing and reads no program: it lists a few folders and looks at the files' sizes and times. It cannot
// know which of the tools a build will use, so it takes them all, and installing a second compiler is a change.
//
// It cannot see:
//   - what a compiler loads: its back end, libraries, headers and sanitizer runtimes. A package manager
//     usually replaces the compiler's own file along with the first and the last of these;
//   - a tool outside the searched folders whose path is computed, has a space in it, or stands only in the
//     repository's own files or in a wrapper script;
//   - a tool with an unusual name that is called by that name alone, and not through a variable such as CC;
//   - a replacement that keeps the file's path, size and time.
package toolchain

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/sandbox"
)

// File identifies a program. It leaves out the inode, so that it is equal on machines that have the same
// packages, and in each new container of an image.
type File struct {
	// Path has its links resolved.
	Path    string
	Size    int64
	ModTime int64
}

var (
	// toolName allows for a target or a wrapper before the name, and for a version after it.
	toolName = regexp.MustCompile(`^(.+-)?(cc|c\+\+|cpp|gcc|g\+\+|clang(\+\+)?(-fast|-lto)?(\+\+)?|tcc|icp?[cx]|zig|` +
		`as|nasm|yasm|ld(\.(bfd|gold|lld|mold))?|lld|mold|s?ccache|distcc|icecc)(-?\d[\d.]*)?$`)
	// toolVariable matches a setting that names a tool, for make, configure or CMake, and captures its value.
	toolVariable = regexp.MustCompile(`(?i)(?:CC|CXX|\b(?:CPP|AS|LD)|_COMPILER|_LAUNCHER|_LINKER)=` +
		`("[^"]*"|'[^']*'|\S+)`)
	shellWord = regexp.MustCompile("[^\\s;&|()<>=:,`]+")
	noQuotes  = strings.NewReplacer(`"`, "", `'`, "")
)

// Identify returns the tools that shell scripts can reach in a box, by the path at which each is found.
// env holds the variables that the scripts are given.
//
// A tool is a program that has a tool's name, or that a variable such as CC names. They are looked for on the PATH,
// in the mounts, and around each absolute path in the scripts and the variables. A program that is itself named by
// such a path counts whatever its name is.
func Identify(box sandbox.Box, env map[string]string, scripts ...string) map[string]File {
	source := expand(env, scripts)
	paths := absolutePaths(source)
	names := namesInVariables(source)

	// Without the sandbox, a path outside the system's folders and the mounts may be the build's own output.
	candidates := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !box.Shows(path) })
	for _, folder := range searchedFolders(box, paths) {
		entries, _ := os.ReadDir(folder) // many of these are files, or do not exist
		for _, entry := range entries {
			if toolName.MatchString(entry.Name()) || slices.Contains(names, entry.Name()) {
				candidates = append(candidates, filepath.Join(folder, entry.Name()))
			}
		}
	}
	tools := map[string]File{}
	for _, path := range candidates {
		if file, ok := identifyProgram(path); ok && (box.Disabled || box.Shows(path)) {
			tools[path] = file
		}
	}
	return tools
}

// expand joins the variables and the scripts into one text, with the variables' values put in.
// Any other variable becomes a lone $, so that a path which begins with it is not taken for an absolute one.
func expand(env map[string]string, scripts []string) string {
	var source strings.Builder
	for name, value := range env {
		fmt.Fprintf(&source, "%s=\"%s\"\n", name, noQuotes.Replace(value))
	}
	source.WriteString(os.Expand(strings.Join(scripts, "\n"), func(name string) string {
		if value, ok := env[name]; ok {
			return value
		}
		return "$"
	}))
	return source.String()
}

func words(source string) []string { return shellWord.FindAllString(noQuotes.Replace(source), -1) }

func absolutePaths(source string) []string {
	var paths []string
	for _, word := range words(source) {
		// -B gives a compiler the folder of its assembler and its linker.
		if path := strings.TrimPrefix(word, "-B"); filepath.IsAbs(path) {
			paths = append(paths, filepath.Clean(path))
		}
	}
	return paths
}

// namesInVariables returns the file name of each word of a variable such as CC, where a wrapper may come first.
func namesInVariables(source string) []string {
	var names []string
	for _, match := range toolVariable.FindAllStringSubmatch(source, -1) {
		for _, word := range words(match[1]) {
			names = append(names, filepath.Base(word))
		}
	}
	return names
}

// searchedFolders has the whole PATH, since a wrapper such as ccache goes on to the next program of the same name.
// A mount may be huge, so it is not walked.
func searchedFolders(box sandbox.Box, paths []string) []string {
	folders := slices.DeleteFunc(box.SearchPath(), func(folder string) bool { return !filepath.IsAbs(folder) })
	for _, path := range paths {
		folders = append(folders, filepath.Dir(path), path, filepath.Join(path, "bin"))
	}
	for _, mount := range box.Mounts {
		if mount.Host != mount.Guest {
			continue // it is ours, such as the case's snapshot
		}
		// A mount may also be a single program, which is then found in its folder.
		if _, isProgram := identifyProgram(mount.Host); isProgram {
			folders = append(folders, filepath.Dir(mount.Host))
		}
		folders = append(folders, mount.Host, filepath.Join(mount.Host, "bin"))
		entries, _ := os.ReadDir(mount.Host) // the sandbox reports a mount that is missing
		for _, entry := range entries {
			if !entry.Type().IsRegular() {
				folders = append(folders, filepath.Join(mount.Host, entry.Name(), "bin"))
			}
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// identifyProgram reports false unless the path leads to an executable file.
func identifyProgram(path string) (File, bool) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return File{}, false
	}
	info, err := os.Stat(resolved)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return File{}, false
	}
	return File{Path: resolved, Size: info.Size(), ModTime: info.ModTime().UnixNano()}, true
}
