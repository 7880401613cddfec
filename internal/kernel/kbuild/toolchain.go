package kbuild

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Toolchain is a compiler as the sandbox finds it. Trees built with different ones must be kept apart.
type Toolchain struct {
	Compiler string
	// Version is the first line of the compiler's --version.
	Version string
	Ccache  bool
	// Alone means that there is no plain gcc, so the compiler must build the kernel's own tools too.
	Alone bool `json:",omitempty"`
	// Cross begins the names of the GNU tools, if the kernel is for another architecture than the host's.
	Cross string `json:",omitempty"`
}

var (
	hostTools = []string{"make", "flex", "bison", "bc", "gzip"}
	llvmTools = []string{"ld.lld", "llvm-ar", "llvm-nm", "llvm-objcopy"}
)

// llvm returns what the names of the LLVM tools begin and end with: "/opt/llvm/bin/" and "-17", say.
func (c Toolchain) llvm() (folder, suffix string, isClang bool) {
	folder, name := path.Split(c.Compiler)
	suffix, isClang = strings.CutPrefix(name, "clang")
	return folder, suffix, isClang
}

func (c Toolchain) isClang() bool {
	_, _, isClang := c.llvm()
	return isClang
}

// tools lists the programs that a build needs besides the compiler.
func (c Toolchain) tools() []string {
	tools := slices.Clone(hostTools)
	if folder, suffix, isClang := c.llvm(); isClang {
		for _, tool := range llvmTools {
			tools = append(tools, folder+tool+suffix)
		}
	} else if c.Cross != "" {
		tools = append(tools, c.Cross+"ld", "gcc")
	}
	return tools
}

// hostCompiler is the one that builds the kernel's own tools.
func (c Toolchain) hostCompiler() string {
	if c.Alone || c.isClang() {
		return c.Compiler
	}
	return "gcc"
}

// Variables returns the arguments that have make use this toolchain.
func (c Toolchain) Variables() []string {
	variables := []string{"CC=" + c.Compiler}
	if c.Ccache {
		variables = []string{"CC=ccache " + c.Compiler}
	}
	if c.Cross != "" {
		variables = append(variables, "CROSS_COMPILE="+c.Cross)
	}
	folder, suffix, isClang := c.llvm()
	switch {
	case c.Alone:
		return append(variables, "HOSTCC="+c.Compiler)
	case !isClang:
		return variables
	case suffix != "":
		return append(variables, "LLVM="+suffix)
	case folder != "":
		return append(variables, "LLVM="+folder)
	}
	return append(variables, "LLVM=1")
}

var (
	// configCompiler finds the compiler in a configuration, where Linux before 5.8 has it in a comment.
	configCompiler = regexp.MustCompile(`(?m)^(?:CONFIG_CC_VERSION_TEXT="|# Compiler: )([^"\r\n]+)`)
	versionNumber  = regexp.MustCompile(`(?:^|[ (])(\d+)\.(\d+)\.(\d+)`)
)

// compilerOf returns the version line of the compiler that a configuration was made with, if it says.
func compilerOf(config []byte) string {
	if match := configCompiler.FindSubmatch(config); match != nil {
		return string(match[1])
	}
	return ""
}

// mismatchWarnings returns a warning if the configuration was made with another compiler or major version.
func (c Toolchain) mismatchWarnings(config []byte) []string {
	original := compilerOf(config)
	sameFamily := strings.Contains(original, "clang") == strings.Contains(c.Version, "clang")
	if original == "" || sameFamily && versionIn(original)[0] == versionIn(c.Version)[0] {
		return nil
	}
	return []string{"the configuration was made with " + original + ", but the kernel is built with " + c.Version +
		"; if the crash does not reproduce, set kernel.compiler"}
}

// versionIn returns the three numbers of the first version in a line, or zeros.
func versionIn(line string) []int {
	version := make([]int, 3)
	if match := versionNumber.FindStringSubmatch(line); match != nil {
		for i, digits := range match[1:] {
			version[i], _ = strconv.Atoi(digits) // one too large to read counts as the largest
		}
	}
	return version
}
