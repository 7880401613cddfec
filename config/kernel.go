package config

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/kernel/arch"
)

// Kernel describes how to build and boot a Linux kernel, in place of Build and Reproduce.
type Kernel struct {
	// Base is a make target such as defconfig. With it, Config is a fragment; without it, a whole .config.
	Base   string `yaml:"base" json:"base,omitempty"`
	Config string `yaml:"config" json:"config,omitempty"`
	// WholeConfig has a large configuration built as it is. Otherwise it is first cut down to what the crash needs.
	WholeConfig bool `yaml:"whole_config" json:"whole_config,omitempty"`
	// Arch is amd64 or arm64. By default it is the configuration's, or else amd64.
	Arch string `yaml:"arch" json:"arch,omitempty"`
	// Compiler is gcc or clang, with a version or a folder if need be. By default it is the configuration's.
	Compiler string `yaml:"compiler" json:"compiler,omitempty"`
	// Patches are applied only to make an old tree build.
	Patches []string `yaml:"patches" json:"patches,omitempty"`

	// Reproducer is a C file or a .syz program. Once the case is pinned, it names an entry of Pinned.Files.
	Reproducer string `yaml:"reproducer" json:"reproducer,omitempty"`
	// SyzProgram is the program that a C reproducer was made from. It is read, and not run.
	SyzProgram string `yaml:"syz_program" json:"syz_program,omitempty"`
	// SyzExecprog and SyzExecutor are syzkaller's programs, which run a .syz reproducer.
	SyzExecprog string `yaml:"syz_execprog" json:"syz_execprog,omitempty"`
	SyzExecutor string `yaml:"syz_executor" json:"syz_executor,omitempty"`

	// Image is a raw disk image. Without it the guest runs from a generated initramfs.
	Image string `yaml:"image" json:"image,omitempty"`
	// SSHKey is root's private key on Image. Without it root's password must be empty.
	SSHKey string `yaml:"ssh_key" json:"ssh_key,omitempty"`
	// Busybox is a statically linked one for the generated initramfs. By default it is the host's.
	Busybox string `yaml:"busybox" json:"busybox,omitempty"`
	Cmdline string `yaml:"cmdline" json:"cmdline,omitempty"`
	// Memory, in MiB, and CPUs are those of each guest.
	Memory int `yaml:"memory" json:"memory,omitempty"`
	CPUs   int `yaml:"cpus" json:"cpus,omitempty"`
	// Accel is kvm or tcg. By default KVM is used where it works.
	Accel string `yaml:"accel" json:"accel,omitempty"`
	// VMs and Duration make up one run. With neither set, they follow from how soon the unpatched kernel crashes.
	VMs      int           `yaml:"vms" json:"vms,omitempty"`
	Duration time.Duration `yaml:"duration" json:"duration_ns,omitempty"`
}

func (k *Kernel) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&k.Base, "kernel-base", "", "a make target, such as defconfig, that the config is a fragment for")
	flags.StringVar(&k.Config, "kernel-config", "", "the kernel's .config, or a fragment")
	flags.BoolVar(&k.WholeConfig, "kernel-whole-config", false,
		"build all of a large config, and not only what the crash needs")
	flags.StringVar(&k.Arch, "kernel-arch", "", "amd64 or arm64 (default the config's)")
	flags.StringVar(&k.Compiler, "kernel-compiler", "", "gcc, clang or a version of one (default the config's)")
	flags.StringArrayVar(&k.Patches, "kernel-patches", nil, "a patch needed only to build; may be repeated")
	flags.StringVar(&k.Reproducer, "kernel-reproducer", "", "a C file or a .syz program")
	flags.StringVar(&k.SyzProgram, "kernel-syz-program", "", "the .syz program that the C reproducer was made from")
	flags.StringVar(&k.SyzExecprog, "kernel-syz-execprog", "", "syzkaller's syz-execprog, for a .syz program")
	flags.StringVar(&k.SyzExecutor, "kernel-syz-executor", "", "syzkaller's syz-executor, for a .syz program")
	flags.StringVar(&k.Image, "kernel-image", "", "a raw disk image to boot (default a generated initramfs)")
	flags.StringVar(&k.SSHKey, "kernel-ssh-key", "", "root's private key on the disk image (default an empty password)")
	flags.StringVar(&k.Busybox, "kernel-busybox", "", "a static busybox for the guest (default the host's)")
	flags.StringVar(&k.Cmdline, "kernel-cmdline", "", "more words for the kernel's command line")
	flags.IntVar(&k.Memory, "kernel-memory", 0, "each guest's memory, in MiB (default 2048)")
	flags.IntVar(&k.CPUs, "kernel-cpus", 0, "each guest's processors (default 2)")
	flags.StringVar(&k.Accel, "kernel-accel", "", "kvm, or tcg for emulation (default kvm where it works)")
	flags.IntVar(&k.VMs, "kernel-vms", 0, "the guests in one run (default 4, or 1 for a crash that comes at once)")
	flags.DurationVar(&k.Duration, "kernel-duration", 0,
		"the length of one run (default 10m, or seconds for a crash that comes at once)")
}

// snapshotPaths returns the keys whose files are copied into the snapshot. Pinning makes them relative to it.
func (k *Kernel) snapshotPaths() []*string {
	paths := []*string{&k.Config, &k.Reproducer}
	for i := range k.Patches {
		paths = append(paths, &k.Patches[i])
	}
	return append(paths, &k.SyzProgram)
}

// hostPaths returns the keys whose files are too large or too private to copy. They stay absolute paths.
func (k *Kernel) hostPaths() []*string {
	return []*string{&k.Image, &k.SSHKey, &k.SyzExecprog, &k.SyzExecutor, &k.Busybox}
}

var (
	configTargets = regexp.MustCompile(`^(\s*\w[\w.-]*config)*\s*$`)
	// A compiler's name ends up in make's shell commands.
	plainPath = regexp.MustCompile(`^(/[\w.+/-]+|\w[\w.+-]*)?$`)
)

const (
	// minMemory is what a small kernel with KASAN needs to boot. A lower number was probably meant as GiB.
	minMemory = 128
	maxGuests = 64
)

func (k *Kernel) check() error {
	switch {
	case k.Base == "" && k.Config == "":
		return fault.Setup("the kernel has no configuration; add `config: FILE` or `base: defconfig` under `kernel`")
	case !configTargets.MatchString(k.Base):
		return fault.Setup("kernel.base is %q; name a make target such as defconfig or tinyconfig, "+
			"and give a file as kernel.config", k.Base)
	case k.Arch != "" && !slices.Contains(arch.Names(), k.Arch):
		return fault.Setup("kernel.arch is %q; choose %s", k.Arch, strings.Join(arch.Names(), " or "))
	case !plainPath.MatchString(k.Compiler):
		return fault.Setup("kernel.compiler is %q; "+
			"give one program's name or absolute path, such as gcc-12 or clang", k.Compiler)
	case strings.HasSuffix(k.Reproducer, ".syz") && (k.SyzExecprog == "" || k.SyzExecutor == ""):
		return fault.Setup("a .syz program is run by syzkaller; " +
			"add kernel.syz_execprog and kernel.syz_executor, or use the C reproducer")
	case k.SSHKey != "" && k.Image == "":
		return fault.Setup("kernel.ssh_key is for a disk image; add kernel.image, or leave the key out")
	case !slices.Contains([]string{"", "kvm", "tcg"}, k.Accel):
		return fault.Setup("kernel.accel is %q; choose kvm or tcg", k.Accel)
	case k.Memory != 0 && k.Memory < minMemory:
		return fault.Setup("kernel.memory is %d MiB; give at least %d", k.Memory, minMemory)
	case min(k.CPUs, k.VMs) < 0 || max(k.CPUs, k.VMs) > maxGuests:
		return fault.Setup("kernel.cpus or kernel.vms is out of range; give a number from 1 to %d", maxGuests)
	case k.Duration < 0:
		return fault.Setup("kernel.duration is %s; give a time above zero, such as 10m", k.Duration)
	}
	return nil
}
