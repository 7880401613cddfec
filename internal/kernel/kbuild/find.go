package kbuild

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/kernel/arch"
	"github.com/code-researcher/code-researcher/internal/sandbox"
)

// VersionScript is the file in which Linux, from 5.13 on, names the oldest tools that it accepts.
const VersionScript = "scripts/min-tool-version.sh"

// Search is a look for a compiler that can build a tree.
type Search struct {
	Box  sandbox.Box
	Arch arch.Arch
	// Compiler is the user's choice, if any.
	Compiler string
	Config   []byte
	// VersionScript is the content of the tree's file of that name, if it has one.
	VersionScript []byte
}

// Find returns the installed compiler that is new enough for the tree, and nearest to the configuration's own.
// That is a clang if the configuration was made for clang and one will do, and otherwise a gcc.
func (s Search) Find(ctx context.Context) (Toolchain, error) {
	if s.Compiler != "" {
		if s.Compiler == "gcc" || strings.HasPrefix(s.Compiler, "gcc-") {
			return s.probe(ctx, s.Arch.CrossPrefix()+s.Compiler)
		}
		return s.probe(ctx, s.Compiler)
	}
	if ParseConfig(s.Config)["CC_IS_CLANG"] == "y" {
		clang, err := s.nearest(ctx, "clang")
		if !fault.IsSetup(err) {
			return clang, err
		}
	}
	return s.nearest(ctx, s.Arch.CrossPrefix()+"gcc")
}

// versionsScript prints the installed programs whose names are its argument with a major version.
const versionsScript = `IFS=:; for folder in $PATH; do for file in "$folder/$1"-[0-9] "$folder/$1"-[0-9][0-9]; ` +
	`do [ -x "$file" ] && echo "${file##*/}"; done; done`

// nearest chooses among a compiler and its other versions. If none will do, the error is the plain one's.
func (s Search) nearest(ctx context.Context, plain string) (Toolchain, error) {
	listed, err := shell(ctx, s.Box, versionsScript, plain)
	if err != nil {
		return Toolchain{}, err
	}
	versioned := slices.Compact(slices.Sorted(strings.FieldsSeq(listed)))
	var usable []Toolchain
	var plainErr error
	for _, compiler := range append([]string{plain}, versioned...) {
		toolchain, err := s.probe(ctx, compiler)
		switch {
		case err == nil:
			usable = append(usable, toolchain)
		case !fault.IsSetup(err):
			return Toolchain{}, err
		case compiler == plain:
			plainErr = err
		}
	}
	if len(usable) == 0 {
		return Toolchain{}, plainErr
	}
	original := compilerOf(s.Config)
	if original == "" || strings.Contains(original, "clang") != usable[0].isClang() {
		return usable[0], nil
	}
	distance := func(t Toolchain) int {
		difference := versionIn(t.Version)[0] - versionIn(original)[0]
		return max(difference, -difference)
	}
	return slices.MinFunc(usable, func(a, b Toolchain) int { return cmp.Compare(distance(a), distance(b)) }), nil
}

// shell returns what a short script prints.
func shell(ctx context.Context, box sandbox.Box, script string, args ...string) (string, error) {
	command := slices.Concat(sandbox.Shell(script), []string{"sh"}, args)
	result, err := box.Run(ctx, sandbox.Command{Dir: "/", Args: command, Timeout: time.Minute})
	return string(result.Output), err
}

// missingScript prints those of its arguments that are not installed.
const missingScript = `for tool; do command -v "$tool" >/dev/null || echo "$tool"; done`

// probe checks that a kernel can be built with one compiler.
func (s Search) probe(ctx context.Context, compiler string) (Toolchain, error) {
	toolchain := Toolchain{Compiler: compiler, Cross: s.Arch.CrossPrefix()}
	needed := append([]string{compiler}, toolchain.tools()...)
	const versionLine = `"$1" --version 2>/dev/null | head -n 1 | grep . || echo; `
	output, err := shell(ctx, s.Box, versionLine+missingScript, append(needed, "ccache", "gcc")...)
	if err != nil {
		return Toolchain{}, err
	}
	version, rest, _ := strings.Cut(output, "\n")
	absent := strings.Fields(rest)
	toolchain.Version = version
	toolchain.Ccache = !slices.Contains(absent, "ccache")
	toolchain.Alone = !toolchain.isClang() && slices.Contains(absent, "gcc")
	missing := slices.DeleteFunc(needed, func(tool string) bool { return !slices.Contains(absent, tool) })
	if len(missing) > 0 {
		return Toolchain{}, fault.Setup("a kernel build needs %s; %s", strings.Join(missing, ", "), s.cure(toolchain))
	}
	return toolchain, s.checkVersion(ctx, toolchain)
}

func (s Search) cure(toolchain Toolchain) string {
	switch {
	case s.Box.Image:
		return "add what is missing to the image, or name the image's own compiler as kernel.compiler"
	case toolchain.Cross != "" && !toolchain.isClang():
		return fmt.Sprintf("install what is missing (on Debian, %s)", s.Arch.CrossPackages)
	}
	return "install what is missing, or list its folder under `mounts`"
}

func (s Search) checkVersion(ctx context.Context, toolchain Toolchain) error {
	if len(s.VersionScript) == 0 {
		return nil
	}
	family := "gcc"
	advice := "install a newer one, or build in an `image` that has one"
	if toolchain.isClang() {
		family = "llvm"
		advice = "install a newer one (on Debian, clang-22, lld-22 and llvm-22)"
	}
	box := s.Box
	box.Env = append(slices.Clone(box.Env), "ARCH="+s.Arch.Make, "SRCARCH="+s.Arch.Folder)
	oldest, err := shell(ctx, box, string(s.VersionScript), family)
	if err != nil || slices.Compare(versionIn(toolchain.Version), versionIn(oldest)) >= 0 {
		return err
	}
	return fault.Setup("this tree needs a compiler of version %s or later, and %s is %s; %s",
		strings.TrimSpace(oldest), toolchain.Compiler, toolchain.Version, advice)
}
