package kbuild

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/kernel/arch"
	"github.com/code-researcher/code-researcher/internal/sandbox"
)

// Tests on a real kernel are in package validator. This stand-in has the same targets.
const makefile = `
smallconfig:
	printf 'CONFIG_A=y\nCONFIG_B=y\nCONFIG_KERNEL_XZ=y\n' >$(O)/.config
olddefconfig:
	sed -i /_UNKNOWN/d $(O)/.config
bzImage:
	echo linking; touch /ccache/poison 2>/dev/null || echo no cache
`

func newTree(t *testing.T, files map[string]string) Tree {
	t.Helper()
	if err := sandbox.Check(t.Context()); err != nil {
		t.Skip(err)
	}
	root := t.TempDir()
	files["src/Makefile"] = makefile
	files["out/.keep"] = ""
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o600))
	}
	out := filepath.Join(root, "out")
	return Tree{
		Source: "/src",
		Box: sandbox.Box{Mounts: []sandbox.Mount{
			{Host: filepath.Join(root, "src"), Guest: "/src"},
			{Host: out, Guest: Out, Writable: true},
		}},
		Out:       out,
		Arch:      arch.AMD64,
		Toolchain: Toolchain{Compiler: "gcc", Version: "gcc (Debian 12.2.0-14) 12.2.0"},
		Timeout:   time.Minute,
	}
}

func configure(t *testing.T, base, config string) Tree {
	t.Helper()
	tree := newTree(t, map[string]string{})
	result, err := tree.Configure(t.Context(), base, []byte(config))
	require.NoError(t, err)
	require.True(t, result.OK(), "%s", result.Output)
	return tree
}

func TestAFragmentIsLaidOverItsBase(t *testing.T) {
	tree := configure(t, "smallconfig", "\ufeff# CONFIG_B is not set\r\n\r\n  CONFIG_C=\"x y\" \r\n")
	want := Options{"A": "y", "B": "n", "C": `"x y"`, "KERNEL_XZ": "n", "BLK_DEV_INITRD": "y"}
	require.Subset(t, tree.Options(), want)
}

func TestAConfigurationFromAnotherMachineIsMadeBuildable(t *testing.T) {
	const config = `# Linux/x86_64 6.9.0 Kernel Configuration
CONFIG_CC_VERSION_TEXT="Debian clang version 15.0.6"
CONFIG_CC_HAS_UNKNOWN=y
CONFIG_INITRAMFS_SOURCE="/theirs"
CONFIG_DEBUG_INFO_BTF=y
CONFIG_A_UNKNOWN=y
CONFIG_KMSAN_UNKNOWN=y
CONFIG_DRIVER=m
`
	tree := configure(t, "", config)
	require.Subset(t, tree.Options(), Options{"INITRAMFS_SOURCE": `""`, "DEBUG_INFO_BTF": "n"})
	warnings := tree.Warnings([]byte(config))
	require.Len(t, warnings, 3)
	require.Contains(t, warnings[0], "made with Debian clang version 15.0.6")
	require.Equal(t, "this tree and compiler cannot turn on CONFIG_KMSAN_UNKNOWN, CONFIG_A_UNKNOWN", warnings[1])
	require.Contains(t, warnings[2], "lacks CONFIG_DRIVER")
}

func TestOnlyAnotherFamilyOrMajorVersionIsWarnedOf(t *testing.T) {
	toolchain := Toolchain{Version: "gcc (Debian 12.2.0-14+deb12u1) 12.2.0"}
	for config, warnings := range map[string]int{
		`CONFIG_CC_VERSION_TEXT="gcc-12 (Ubuntu 12.3.0-1ubuntu1~22.04) 12.3.0"`: 0,
		`CONFIG_CC_VERSION_TEXT="clang version 12.0.1"`:                         1,
		"# Compiler: gcc (GCC) 8.0.1 20180413":                                  1,
		"CONFIG_A=y":                                                            0,
	} {
		require.Len(t, toolchain.mismatchWarnings([]byte(config)), warnings, config)
	}
}

func TestUnusableConfigurationsAreRefused(t *testing.T) {
	const arm, gzipped = "# Linux/arm64 6.1.0 Kernel Configuration\nCONFIG_A=y\n", "\x1f\x8b\x00"
	for _, config := range []string{arm, "<html>", gzipped} {
		_, err := Tree{Arch: arch.AMD64}.Configure(t.Context(), "", []byte(config))
		require.True(t, fault.IsSetup(err), config)
	}
}

func TestToolchains(t *testing.T) {
	_, err := Search{Box: sandbox.Box{Disabled: true}, Arch: arch.AMD64, Compiler: "clang-999"}.Find(t.Context())
	require.True(t, fault.IsSetup(err))
	require.ErrorContains(t, err, "ld.lld-999")
	require.Equal(t, []string{"CC=ccache gcc-9"}, Toolchain{Compiler: "gcc-9", Ccache: true}.Variables())
	require.Equal(t, []string{"CC=clang", "LLVM=1"}, Toolchain{Compiler: "clang"}.Variables())
	require.Equal(t, []string{"CC=clang-17", "LLVM=-17"}, Toolchain{Compiler: "clang-17"}.Variables())
	require.Equal(t, []string{"CC=/opt/bin/clang", "LLVM=/opt/bin/"},
		Toolchain{Compiler: "/opt/bin/clang"}.Variables())
}

func TestOnlyTheUnpatchedBuildSeesTheCache(t *testing.T) {
	tree := newTree(t, map[string]string{})
	cache := t.TempDir()
	result, err := tree.Rebuild(t.Context(), []string{"Makefile"})
	require.NoError(t, err)
	require.Contains(t, string(result.Output), "no cache")
	_, err = tree.Build(t.Context(), cache)
	require.NoError(t, err)
	require.FileExists(t, filepath.Join(cache, "poison"))
}

func TestChangedFilesAreCompiledBeforeTheLink(t *testing.T) {
	record := func(name string) string {
		const format = `savedcmd_fs/%[1]s.o := cc -Wp,-MMD,fs/.d -DNAME='"$(pound)"' -c -o fs/%[1]s.o /src/fs/%[1]s.c`
		return fmt.Sprintf(format, name) + " ; objtool\n"
	}
	tree := newTree(t, map[string]string{
		"src/fs/good.c": "_Static_assert(sizeof NAME == 2, \"\");", "out/fs/.good.o.cmd": record("good"),
		"src/fs/bad.c": "int x = undeclared;", "out/fs/.bad.o.cmd": record("bad"),
		"out/arch/x86/kernel/.asm-offsets.s.cmd": "deps := /src/include/task.h",
	})
	rebuild := func(changed ...string) string {
		result, err := tree.Rebuild(t.Context(), changed)
		require.NoError(t, err)
		require.Equal(t, result.OK(), string(result.Output) == "linking\nno cache\n", "%s", result.Output)
		return string(result.Output)
	}
	require.Contains(t, rebuild("fs/good.c", "fs/unbuilt.c"), "linking")
	require.Contains(t, rebuild("fs/good.c", "fs/local.h", "fs/bad.c"), "undeclared")
	require.Contains(t, rebuild("fs/bad.c", "fs/Makefile"), "linking", "the recorded flags may be out of date")
	require.Contains(t, rebuild("fs/bad.c", "include/task.h"), "linking", "generated headers may be out of date")
}
