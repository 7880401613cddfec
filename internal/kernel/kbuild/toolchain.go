package kbuild

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/sandbox"
)

// Toolchain is a compiler as the sandbox finds it. Trees built with different ones must be kept apart.
type Toolchain struct {
	Compiler string
	// Version is the first line of the compiler's --version.
	Version string
	Ccache  bool
	// Alone means that there is no plain gcc, so the compiler must build the kernel's own tools too.
	Alone bool `json:",omitempty"`
}

var (
	hostTools = []string{"make", "flex", "bison", "bc", "gzip"}
	llvmTools = []string{"ld.lld", "llvm-ar", "llvm-nm", "llvm-objcopy"}
)

// FindToolchain checks that a kernel can be built with the compiler. With none named, it
// takes clang if the configuration was made for clang and that is installed, and otherwise gcc.
func FindToolchain(ctx context.Context, box sandbox.Box, compiler string, config []byte) (Toolchain, error) {
	if compiler != "" {
		return probeToolchain(ctx, box, compiler)
	}
	if parseConfig(config)["CC_IS_CLANG"] == "y" {
		clang, err := probeToolchain(ctx, box, "clang")
		if !fault.IsSetup(err) {
			return clang, err
		}
	}
	return probeToolchain(ctx, box, "gcc")
}

// probeScript prints one line with the version of its first argument, and then the arguments that are not installed.
const probeScript = `"$1" --version 2>/dev/null | head -n 1 | grep . || echo; ` +
	`for tool; do command -v "$tool" >/dev/null || echo "$tool"; done`

func probeToolchain(ctx context.Context, box sandbox.Box, compiler string) (Toolchain, error) {
	toolchain := Toolchain{Compiler: compiler}
	args := slices.Concat(sandbox.Shell(probeScript), []string{"sh", compiler, "ccache", "gcc"}, toolchain.tools())
	result, err := box.Run(ctx, sandbox.Command{Dir: "/", Args: args, Timeout: time.Minute})
	if err != nil {
		return Toolchain{}, err
	}
	version, rest, _ := strings.Cut(string(result.Output), "\n")
	missing := strings.Fields(rest)
	toolchain.Version = version
	toolchain.Ccache = !slices.Contains(missing, "ccache")
	_, _, isClang := toolchain.llvm()
	toolchain.Alone = !isClang && slices.Contains(missing, "gcc")
	isOptional := func(tool string) bool { return tool == "ccache" || tool == "gcc" && compiler != "gcc" }
	missing = slices.Compact(slices.DeleteFunc(missing, isOptional))
	if len(missing) == 0 {
		return toolchain, nil
	}
	cure := "install what is missing, or list its folder under `mounts`"
	if box.Image {
		cure = "add what is missing to the image, or name the image's own compiler as kernel.compiler"
	}
	return Toolchain{}, fault.Setup("a kernel build needs %s; %s", strings.Join(missing, ", "), cure)
}

// llvm returns what the names of the LLVM tools begin and end with: "/opt/llvm/bin/" and "-17", say.
func (c Toolchain) llvm() (folder, suffix string, isClang bool) {
	folder, name := path.Split(c.Compiler)
	suffix, isClang = strings.CutPrefix(name, "clang")
	return folder, suffix, isClang
}

func (c Toolchain) tools() []string {
	tools := slices.Clone(hostTools)
	if folder, suffix, isClang := c.llvm(); isClang {
		for _, tool := range llvmTools {
			tools = append(tools, folder+tool+suffix)
		}
	}
	return tools
}

// Variables returns the arguments that have make use this toolchain.
func (c Toolchain) Variables() []string {
	cc := "CC=" + c.Compiler
	if c.Ccache {
		cc = "CC=ccache " + c.Compiler
	}
	folder, suffix, isClang := c.llvm()
	switch {
	case c.Alone:
		return []string{cc, "HOSTCC=" + c.Compiler}
	case !isClang:
		return []string{cc}
	case suffix != "":
		return []string{cc, "LLVM=" + suffix}
	case folder != "":
		return []string{cc, "LLVM=" + folder}
	}
	return []string{cc, "LLVM=1"}
}

var (
	// configCompiler finds the compiler in a configuration, where Linux before 5.8 has it in a comment.
	configCompiler = regexp.MustCompile(`(?m)^(?:CONFIG_CC_VERSION_TEXT="|# Compiler: )([^"\r\n]+)`)
	majorVersion   = regexp.MustCompile(`[ (](\d+)\.\d+\.\d`)
)

// mismatchWarnings returns a warning if the configuration was made with another compiler or major version.
func (c Toolchain) mismatchWarnings(config []byte) []string {
	match := configCompiler.FindStringSubmatch(string(config))
	if match == nil || release(match[1]) == release(c.Version) {
		return nil
	}
	return []string{"the configuration was made with " + match[1] + ", but the kernel is built with " + c.Version +
		"; if the crash does not reproduce, set kernel.compiler"}
}

// release reduces a compiler's version line to its family and major version.
func release(version string) string {
	family := "gcc "
	if strings.Contains(version, "clang") {
		family = "clang "
	}
	if major := majorVersion.FindStringSubmatch(version); major != nil {
		return family + major[1]
	}
	return family
}
