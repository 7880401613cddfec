package validator

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// standInKernel has the targets of a kernel. It links only with the options that the file "needs" lists,
// and its one source has a part that only the whole configuration compiles.
var standInKernel = files{
	"Makefile": `
CHECK = cc -fsyntax-only $$(sed -n 's/=y$$//; s/^CONFIG_/-D&/p' $(O)/.config | grep -v =) fs/ring/ring.c
olddefconfig prepare:
fs/ring/ring.o:
	$(CHECK)
bzImage:
	$(CHECK)
	for option in $$(cat needs); do grep -q CONFIG_$$option=y $(O)/.config || exit; done
`,
	"arch/x86/Kconfig": "",
	"Kconfig": "source \"fs/ring/Kconfig\"\nconfig FAR\n\ttristate \"Far\"\nconfig ODD\n\ttristate \"Odd\"\n" +
		"config OID_REGISTRY\n\ttristate \"It needs perl\"",
	"fs/ring/Kconfig":  "config RING\n\ttristate \"The crash's\"\nconfig NEAR\n\ttristate \"Beside it\"\n",
	"fs/ring/Makefile": "obj-$(CONFIG_RING) += ring.o\n",
	"fs/ring/spare.c":  "int spare = 1;\n",
	"fs/ring/ring.c":   "int slots = 1;\n#ifdef CONFIG_FAR\nint *far = &slots;\n#endif\n",
}

func newNarrowedProject(t *testing.T, needs string, overrides config.Case) (*project, *kernel) {
	t.Helper()
	for _, tool := range []string{"bc", "bison", "flex"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skip(err)
		}
	}
	p := newProject(t, standInKernel.plus(files{"needs": needs}), "crash: report\nkernel: {config: whole}\n", files{
		"report": "kernel BUG at a.c:1!\nCall Trace:\n ring_open+0x1/0x2 fs/ring/ring.c:1\n",
		"whole":  "CONFIG_RING=y\nCONFIG_NEAR=y\nCONFIG_FAR=y\nCONFIG_ODD=y\nCONFIG_OID_REGISTRY=y\n",
	}).open(overrides)
	p.pinned.Narrowed = true
	return p, p.target.(*kernel)
}

func TestAConfigurationIsWidenedUntilItBuilds(t *testing.T) {
	for needs, want := range map[string]width{"RING": small, "NEAR": wider, "ODD": whole, "ABSENT": small} {
		t.Run(needs, func(t *testing.T) {
			p, k := newNarrowedProject(t, needs, config.Case{})
			if err := p.Build(t.Context()); needs == "ABSENT" {
				require.ErrorContains(t, err, "the build of the unpatched commit")
			} else {
				require.NoError(t, err)
			}
			current, err := k.narrowing(t.Context())
			require.NoError(t, err)
			require.Equal(t, want, current.Width)
		})
	}
}

func TestAPatchMustCompileUnderTheWholeConfiguration(t *testing.T) {
	p, _ := newNarrowedProject(t, "RING", config.Case{})
	p.measured()
	p.expect(p.edit("fs/ring/ring.c", "int slots", "int count"), runs.BuildFails, "slots", "The whole one fails")
	requireCheck(t, p.expect(p.edit("fs/ring/ring.c", "= 1", "= 2"), runs.Unverified),
		"builds", runs.Passed, "compiled fs/ring/ring.o under the whole configuration")
	requireCheck(t, p.expect(p.edit("fs/ring/spare.c", "= 1", "= 2"), runs.Unverified),
		"builds", runs.Partial, "nothing tried fs/ring/spare.c")
}

func TestAToolThatOnlyTheWholeConfigurationNeedsIsNamedAtOnce(t *testing.T) {
	bin := t.TempDir()
	programs, err := filepath.Glob("/usr/bin/*")
	require.NoError(t, err)
	for _, program := range programs {
		if name := filepath.Base(program); name != "perl" {
			require.NoError(t, os.Symlink(program, filepath.Join(bin, name)))
		}
	}
	p, k := newNarrowedProject(t, "RING", config.Case{Mounts: []string{bin}, Env: map[string]string{"PATH": bin}})
	require.ErrorContains(t, p.Build(t.Context()), "perl for CONFIG_OID_REGISTRY")
	current, err := k.narrowing(t.Context())
	require.NoError(t, err)
	require.Equal(t, small, current.Width)
}
