package image

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

const (
	lentFolder = "/.host"
	// LentPrograms is the folder in which a command finds what Lend lends.
	LentPrograms = lentFolder + "/bin"
	lentFiles    = lentFolder + "/lib"
)

// Program is a program of the host, with all that it needs to start.
type Program struct {
	Path string
	// Loader is empty for a program that is linked statically.
	Loader    string
	Libraries []string
}

// loadedFile matches a line of ldd. Only a library has an arrow before its path.
var loadedFile = regexp.MustCompile(`(?m)^\s*(\S+ => )?(/\S+) \(0x`)

// HostProgram looks for a program on our PATH.
func HostProgram(ctx context.Context, name string) (Program, error) {
	found, err := exec.LookPath(name)
	if err != nil {
		return Program{}, err
	}
	program := Program{Path: found}
	listing, _ := exec.CommandContext(ctx, "ldd", found).Output() // it fails for a static program
	for _, match := range loadedFile.FindAllStringSubmatch(string(listing), -1) {
		if match[1] == "" || strings.HasPrefix(match[1], "/") {
			program.Loader = match[2]
		} else {
			program.Libraries = append(program.Libraries, match[2])
		}
	}
	return program, ctx.Err()
}

// Lend returns the mounts that show, in LentPrograms, those of the named programs that the host has.
// Each runs with the host's loader and libraries, so an image's C library does not matter.
// The mounts are safe from `gc` for as long as ctx lasts.
func Lend(ctx context.Context, dir state.Dir, names []string) ([]sandbox.Mount, error) {
	// scripts has the files of the lent folder. An empty one is a mount point.
	scripts := map[string]string{}
	var mounts []sandbox.Mount
	show := func(host string) string {
		guest := path.Join(lentFiles, path.Base(host))
		if _, shown := scripts[guest]; !shown {
			scripts[guest] = ""
			mounts = append(mounts, sandbox.Mount{Host: host, Guest: guest})
		}
		return guest
	}
	for _, name := range names {
		if program, err := HostProgram(ctx, name); err == nil {
			scripts[path.Join(LentPrograms, name)] = program.starter(show)
		}
	}
	if len(mounts) == 0 || ctx.Err() != nil {
		return nil, ctx.Err()
	}
	key, err := store.Key(scripts)
	if err != nil {
		return nil, err
	}
	folder := dir.Join(state.Images, "lent-"+key)
	err = state.MakeOnce(ctx, folder, func(draft string) error { return writeScripts(draft, scripts) })
	return append([]sandbox.Mount{{Host: folder, Guest: lentFolder}}, mounts...), err
}

// starter returns a script that starts the program. show gives the path at which a file of the host will be.
func (p Program) starter(show func(host string) string) string {
	command := show(p.Path)
	for _, library := range p.Libraries {
		show(library)
	}
	if p.Loader != "" {
		command = fmt.Sprintf("%s --library-path %s %s", show(p.Loader), lentFiles, command)
	}
	return "#!/bin/sh\nunset LD_PRELOAD\nexec " + command + ` "$@"` + "\n"
}

func writeScripts(folder string, scripts map[string]string) error {
	for guest, script := range scripts {
		file := filepath.Join(folder, strings.TrimPrefix(guest, lentFolder))
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(file, []byte(script), 0o755); err != nil {
			return err
		}
	}
	return nil
}
