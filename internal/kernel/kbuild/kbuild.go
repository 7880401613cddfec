// Package kbuild configures and builds Linux kernels, out of tree and inside a sandbox.
package kbuild

import (
	"context"
	"os"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/code-researcher/code-researcher/internal/kernel/arch"
	"github.com/code-researcher/code-researcher/internal/sandbox"
)

// Where a build sees its folders. Fixed paths let ccache serve one tree from the build of another.
const (
	Out      = "/out"
	cacheDir = "/ccache"
)

// VMLinux is the kernel with its symbols, under Out.
const VMLinux = "vmlinux"

// Tree is a kernel's source and the folder for all that is built from it.
type Tree struct {
	// Box mounts Source and Out.
	Box sandbox.Box
	// Source is the path at which the build finds the kernel's source.
	Source string
	// Out is the host's path of Out.
	Out       string
	Arch      arch.Arch
	Toolchain Toolchain
	// Timeout and MaxMemory bound each run of make.
	Timeout   time.Duration
	MaxMemory int64
	// folder, if set, is the one under Out that this tree builds in.
	folder string
}

// buildEnv keeps the time and the machine out of the kernel.
var buildEnv = []string{
	"KBUILD_BUILD_VERSION=1", "KBUILD_BUILD_TIMESTAMP=2000-01-01",
	"KBUILD_BUILD_USER=builder", "KBUILD_BUILD_HOST=code-researcher",
}

// fastGzip ignores the -9 that the kernel asks for, which would take up much of every rebuild.
const fastGzip = `KGZIP=sh -c "exec gzip -n -1" gzip`

// Build builds an unpatched kernel, through the ccache folder at cache if ccache is installed.
func (t Tree) Build(ctx context.Context, cache string) (sandbox.Result, error) {
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return sandbox.Result{}, err
	}
	box := t.Box
	box.Mounts = append(slices.Clone(box.Mounts), sandbox.Mount{Host: cache, Guest: cacheDir, Writable: true})
	cacheEnv := []string{"CCACHE_DIR=" + box.Path(cacheDir), "CCACHE_SLOPPINESS=locale"}
	box.Env = slices.Concat(box.Env, buildEnv, cacheEnv)
	return box.Run(ctx, t.command(t.makeImage()))
}

// Rebuild builds a warm tree in which the given files have changed. It also compiles those on their own, while make
// is still looking at the tree, so that a mistake in them is reported at once. A patched tree never sees the cache,
// and so cannot poison it.
func (t Tree) Rebuild(ctx context.Context, changed []string) (sandbox.Result, error) {
	if t.Box.Image {
		return t.run(ctx, t.makeImage()) // its root takes one command at a time
	}
	script := t.compileScript(changed)
	makeCtx, stopMake := context.WithCancel(ctx)
	defer stopMake()
	var early sandbox.Result
	var check sync.WaitGroup
	if script != "" {
		check.Go(func() {
			// If this cannot run, make finds the same mistakes.
			early, _ = t.run(ctx, sandbox.Shell(script))
			if !early.OK() {
				stopMake()
			}
		})
	}
	result, err := t.run(makeCtx, t.makeImage())
	check.Wait()
	if !early.OK() {
		return early, nil
	}
	return result, err
}

func (t Tree) run(ctx context.Context, args []string) (sandbox.Result, error) {
	box := t.Box
	box.Env = slices.Concat(box.Env, buildEnv, []string{"CCACHE_DISABLE=1"})
	return box.Run(ctx, t.command(args))
}

func (t Tree) command(args []string) sandbox.Command {
	return sandbox.Command{Dir: Out, Args: args, Timeout: t.Timeout, MaxMemory: t.MaxMemory, Build: true}
}

// make returns a command for the targets. WERROR=0 lets a new compiler build the tools of an old tree.
func (t Tree) make(targets ...string) []string {
	command := []string{
		"make", "-s", "-j" + strconv.Itoa(runtime.GOMAXPROCS(0)), "-C", t.Box.Path(t.Source),
		"O=" + t.Box.Path(path.Join(Out, t.folder)), "ARCH=" + t.Arch.Make, "WERROR=0", fastGzip,
	}
	return slices.Concat(command, t.Toolchain.Variables(), targets)
}

func (t Tree) makeImage() []string { return t.make(path.Base(t.Arch.Image)) }

// offsetsRecord lists the files from which the build generates headers before it compiles anything else.
func (t Tree) offsetsRecord() string { return "arch/" + t.Arch.Folder + "/kernel/.asm-offsets.s.cmd" }

// compileScript returns a script that checks the changed C files with the commands that last built them.
// It returns none if the change could alter those commands or the generated headers: then only make can tell.
func (t Tree) compileScript(changed []string) string {
	headerInputs := t.read(t.offsetsRecord())
	var commands []string
	for _, file := range changed {
		stem, isC := strings.CutSuffix(file, ".c")
		isHeader := path.Ext(file) == ".h"
		if (!isC && !isHeader) || strings.Contains(headerInputs, "/"+file) {
			return ""
		}
		if isHeader {
			continue
		}
		record := t.read(path.Join(path.Dir(stem), "."+path.Base(stem)+".o.cmd"))
		if command := syntaxCheckCommand(record, stem+".o"); command != "" {
			commands = append(commands, command)
		}
	}
	return strings.Join(commands, " && ")
}

// syntaxCheckCommand turns kbuild's record of how it made an object into a command that writes no file.
// The record starts "cmd_OBJECT := CC -Wp,-MMD,DEPS FLAGS -c -o OBJECT SOURCE", with make's escapes.
func syntaxCheckCommand(record, object string) string {
	line, _, _ := strings.Cut(record, "\n")
	_, line, _ = strings.Cut(line, " := ")
	compiler, line, _ := strings.Cut(line, " -Wp,-M")
	_, line, _ = strings.Cut(line, " ")
	flags, line, found := strings.Cut(line, " -c -o "+object+" ")
	if !found {
		return ""
	}
	source, _, _ := strings.Cut(line, ";")
	unescape := strings.NewReplacer("$$", "$", "$(pound)", "#", `\#`, "#")
	return unescape.Replace(compiler + " " + flags + " -fsyntax-only " + strings.TrimSpace(source))
}

// read returns a file under Out, or nothing. It follows no link that a build may have aimed at the host.
func (t Tree) read(name string) string {
	root, err := os.OpenRoot(t.Out)
	if err != nil {
		return ""
	}
	defer root.Close()
	content, _ := root.ReadFile(path.Join(t.folder, name)) // callers treat a missing file as an empty one
	return string(content)
}
