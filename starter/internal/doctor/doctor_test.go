package doctor

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
)

// onlyPrograms makes PATH a folder of these shell scripts, and returns a box that has the same PATH.
func onlyPrograms(t *testing.T, scripts map[string]string) sandbox.Box {
	dir := t.TempDir()
	for _, program := range []string{"/bin/sh", "/usr/bin/env"} {
		require.NoError(t, os.Symlink(program, filepath.Join(dir, filepath.Base(program))))
	}
	for name, script := range scripts {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o755))
	}
	t.Setenv("PATH", dir)
	t.Setenv(state.Variable, t.TempDir())
	return sandbox.Box{Disabled: true, Env: []string{"PATH=" + dir}}
}

func TestEachLackHasItsCure(t *testing.T) {
	box := onlyPrograms(t, map[string]string{"bwrap": "echo no user namespaces; exit 1"})
	t.Setenv(state.Variable, filepath.Join(os.DevNull, "state"))
	cures := map[string]string{
		"git":          "install git",
		"ctags":        "universal-ctags",
		"sandbox":      "--no-sandbox",
		"make":         "install make",
		"compiler":     "install gcc",
		"disk":         state.Variable,
		"libfuzzer":    "install clang",
		"addresses":    "seccomp=unconfined",
		"overlays":     state.Variable,
		"kernel-build": "install",
		"kernel-disk":  state.Variable,
		"qemu":         "qemu-system-x86",
		"kvm":          "/dev/kvm",
		"busybox":      "busybox-static",
	}
	findings := Run(t.Context(), append(Programs(box), Kernel(box)...))
	require.Len(t, findings, len(cures))
	for _, finding := range findings {
		require.False(t, finding.OK, finding)
		require.NotEmpty(t, finding.Detail, finding)
		require.Contains(t, finding.Cure, cures[finding.Name], finding)
	}
	require.Equal(t, []string{"kernel-build", "kernel-disk", "qemu"}, findings.Lacking(Kernels))
}

func TestBeingInstalledIsNotEnough(t *testing.T) {
	box := onlyPrograms(t, map[string]string{
		"git": "echo git version 2.9.5", "qemu-system-x86_64": "echo QEMU 7",
		"cc": `[ "$1" = --version ] && echo cc 1.0 || PATH=/usr/bin:/bin cc "$@" -fno-sanitize=all`,
	})
	_, err := tryGit(t.Context())
	require.ErrorContains(t, err, "too old")
	_, err = tryQEMU(t.Context())
	require.ErrorContains(t, err, "cannot run a test guest")
	_, err = catchesBug(box, "cc", "-fsanitize=address", "-Dprobe=main")(t.Context())
	require.ErrorContains(t, err, "did not report its use after free")
	_, err = hasRoom(1 << 62)(t.Context())
	require.ErrorContains(t, err, "4.0 EiB wanted")
}
