package kbuild

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/kernel/arch"
	"github.com/code-researcher/code-researcher/internal/sandbox"
)

// boxWith returns a box whose only compilers and tools are stand-ins, each of which prints its version.
func boxWith(t *testing.T, versions map[string]string) sandbox.Box {
	t.Helper()
	bin := t.TempDir()
	for _, tool := range []string{"sh", "head", "grep"} {
		require.NoError(t, os.Symlink("/bin/"+tool, filepath.Join(bin, tool)))
	}
	install := func(name, version string) {
		require.NoError(t, os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\necho '"+version+"'\n"), 0o700))
	}
	for name, version := range versions {
		install(name, version)
		if !strings.Contains(version, "no tools") {
			for _, tool := range (Toolchain{Compiler: name}).tools() {
				install(tool, "")
			}
		}
	}
	return sandbox.Box{Disabled: true, Env: []string{"PATH=" + bin}}
}

func madeWithClang(version string) []byte {
	return []byte("CONFIG_CC_IS_CLANG=y\nCONFIG_CC_VERSION_TEXT=\"Debian clang version " + version + "\"\n")
}

func TestTheCompilerIsNewEnoughAndNearestToTheConfigurations(t *testing.T) {
	box := boxWith(t, map[string]string{
		"gcc": "gcc (Debian 12.2.0-14) 12.2.0", "gcc-14": "gcc-14 (Debian 14.1.0-1) 14.1.0",
		"clang": "clang version 14.0.6", "clang-14": "clang version 14.0.6", "clang-19": "clang version 19.1.7",
		"clang-22": "clang version 22.1.8 with no tools",
	})
	search := func(config []byte, oldestClang, oldestGCC string) Search {
		script := `case $1-$SRCARCH in llvm-x86) echo ` + oldestClang + `;; gcc-x86) echo ` + oldestGCC + `;; esac`
		return Search{Box: box, Arch: arch.AMD64, Config: config, VersionScript: []byte(script)}
	}
	for want, searches := range map[string][]Search{
		"clang":    {search(madeWithClang("15.0.6"), "13.0.1", "")},
		"clang-19": {search(madeWithClang("15.0.6"), "15.0.0", ""), search(madeWithClang("22.1.8"), "", "")},
		"gcc":      {search(nil, "", "5.1.0"), search(madeWithClang("22.1.8"), "20.0.0", "")},
		"gcc-14":   {search(nil, "", "12.3.0"), search([]byte(`CONFIG_CC_VERSION_TEXT="gcc (GCC) 15.1.0"`), "", "")},
	} {
		for _, s := range searches {
			found, err := s.Find(t.Context())
			require.NoError(t, err)
			require.Equal(t, want, found.Compiler, "%s %s", s.Config, s.VersionScript)
		}
	}
	named := search(nil, "15.0.0", "")
	named.Compiler = "clang"
	_, err := named.Find(t.Context())
	require.True(t, fault.IsSetup(err))
	require.ErrorContains(t, err, "15.0.0 or later, and clang is clang version 14.0.6")
}

func TestAForeignKernelGetsCrossTools(t *testing.T) {
	if !arch.ARM64.IsForeign() {
		t.Skip("this host is arm64")
	}
	tools := map[string]string{"gcc": "gcc 12.2.0"}
	_, err := Search{Box: boxWith(t, tools), Arch: arch.ARM64}.Find(t.Context())
	require.ErrorContains(t, err, "gcc-aarch64-linux-gnu")

	tools["aarch64-linux-gnu-gcc-12"] = "gcc 12.2.0"
	tools["aarch64-linux-gnu-ld"] = ""
	for _, named := range []string{"", "gcc-12"} {
		found, err := Search{Box: boxWith(t, tools), Arch: arch.ARM64, Compiler: named}.Find(t.Context())
		require.NoError(t, err)
		require.Equal(t, []string{"CC=aarch64-linux-gnu-gcc-12", "CROSS_COMPILE=aarch64-linux-gnu-"}, found.Variables())
	}
}

func TestWhatAnOptionNeedsIsNamedBeforeTheBuild(t *testing.T) {
	signing := configure(t, "", "CONFIG_MODULE_SIG=y\n")
	plain := configure(t, "", "CONFIG_A=y\n")
	signing.Box = boxWith(t, map[string]string{"gcc": ""})
	plain.Box = signing.Box
	require.NoError(t, plain.CheckTools(t.Context()))
	require.ErrorContains(t, signing.CheckTools(t.Context()), "needs openssl for CONFIG_MODULE_SIG")
	signing.Box = boxWith(t, map[string]string{"gcc": "", "openssl": ""})
	require.NoError(t, signing.CheckTools(t.Context()))
}

func TestADroppedOptionStopsOnlyTheCrashThatNeedsIt(t *testing.T) {
	const asked = "CONFIG_KMSAN=y\nCONFIG_RUST=y\nCONFIG_UBSAN=y\n"
	tree := configure(t, "", "CONFIG_UBSAN=y\n")
	require.ErrorContains(t, tree.CheckDropped([]byte(asked), "BUG: KMSAN: uninit-value in f"), "a recent clang")
	require.ErrorContains(t, tree.CheckDropped([]byte(asked), " f+0x1/0x2 drivers/ring.rs:7"), "bindgen")
	for _, report := range []string{"", "UBSAN: shift-out-of-bounds", "BUG: KASAN: use-after-free"} {
		require.NoError(t, tree.CheckDropped([]byte(asked), report))
	}
}
