// Package arch is the one table of the architectures whose kernels can be built and booted.
package arch

import (
	"debug/elf"
	"regexp"
	"runtime"
	"slices"
)

// Arch says how to build and boot the kernels of one architecture.
type Arch struct {
	// Name is Go's and syzkaller's.
	Name string
	// Make is the value of make's ARCH, and Folder the folder under arch/. A configuration's header has either.
	Make, Folder string
	// Image is the product that QEMU boots. Its base name is its make target.
	Image string
	// Triple begins the names of a cross compiler's programs. CrossPackages are Debian's packages for those.
	Triple, CrossPackages string
	// ELF is the machine that its programs are for.
	ELF elf.Machine
	// Options are set in every configuration, so that the console and the port for a job's output work.
	Options map[string]string
	// Firmware lists the options through which a kernel finds all the guest's processors.
	Firmware []string
	// KeepsCmdline says that QEMU's command line is added to the one in the configuration, and does not replace it.
	KeepsCmdline bool

	// QEMU runs the guests, and is in Debian's QEMUPackage.
	QEMU, QEMUPackage string
	Emulated          Board
	// Accelerated is nil where KVM is not used.
	Accelerated *Board
	// Cmdline names the console.
	Cmdline string
	// OutputPort is a guest's device for a job's output. OutputDevices connect it to QEMU's chardev "output".
	OutputPort    string
	OutputDevices []string
	Disk, Network Device
}

// Board is a machine of QEMU's, with what its kernel must be told.
type Board struct {
	Args    []string
	Cmdline string
	// AccelOptions follow the accelerator's name.
	AccelOptions string
}

// Device is a piece of a guest's hardware.
type Device struct {
	// Model is QEMU's name for it, and Path the guest's.
	Model, Path string
	// Options are those that its driver needs.
	Options []string
}

// The architectures.
var (
	AMD64 = Arch{
		Name: "amd64", Make: "x86_64", Folder: "x86", Image: "arch/x86/boot/bzImage", ELF: elf.EM_X86_64,
		Triple: "x86_64-linux-gnu", CrossPackages: "gcc-x86-64-linux-gnu libc6-dev-amd64-cross",
		Options:      map[string]string{"64BIT": "y", "SERIAL_8250": "y", "SERIAL_8250_CONSOLE": "y"},
		Firmware:     []string{"ACPI"},
		KeepsCmdline: true,

		QEMU: "qemu-system-x86_64", QEMUPackage: "qemu-system-x86",
		Emulated: Board{
			// This is x86-64-v2, which the C library of some hosts needs. Newer features only slow emulation down.
			Args: []string{"-cpu", "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt"},
			// QEMU's ACPI tables work out interrupts in a loop. An emulated kernel with KASAN
			// gives up on that after 30 seconds, and leaves the network card without one.
			Cmdline: "acpi=noirq",
			// With a thread for each processor, one may run an instruction that the kernel has just patched away.
			// The kernel then dies of an int3, through no fault of its own.
			AccelOptions: ",thread=single",
		},
		Accelerated: &Board{Args: []string{"-cpu", "host,migratable=off"}},
		// Without no_timer_check, a kernel may panic at boot only because the host is busy.
		Cmdline:    "console=ttyS0 earlyprintk=serial no_timer_check",
		OutputPort: "/dev/ttyS1", OutputDevices: []string{"-serial", "chardev:output"},
		Disk:    Device{"ide-hd", "/dev/sda", []string{"PCI", "ATA_PIIX", "BLK_DEV_SD"}},
		Network: Device{"e1000,romfile=", "eth0", []string{"PCI", "INET", "E1000"}},
	}
	ARM64 = Arch{
		Name: "arm64", Make: "arm64", Folder: "arm64", Image: "arch/arm64/boot/Image", ELF: elf.EM_AARCH64,
		Triple: "aarch64-linux-gnu", CrossPackages: "gcc-aarch64-linux-gnu libc6-dev-arm64-cross",
		Options: map[string]string{
			"SERIAL_AMBA_PL011": "y", "SERIAL_AMBA_PL011_CONSOLE": "y",
			"VIRTIO_MENU": "y", "VIRTIO_MMIO": "y", "VIRTIO_CONSOLE": "y",
		},

		QEMU: "qemu-system-aarch64", QEMUPackage: "qemu-system-arm",
		// Pointer authentication and SVE slow emulation down. Some kernels' KASAN needs memory tags.
		Emulated: Board{Args: []string{"-machine", "virt,gic-version=3,mte=on", "-cpu", "max,pauth=off,sve=off"}},
		Cmdline:  "console=ttyAMA0 earlycon",
		// This board has only one serial port.
		OutputPort:    "/dev/hvc0",
		OutputDevices: []string{"-device", "virtio-serial-device", "-device", "virtconsole,chardev=output"},
		Disk:          Device{"virtio-blk-device", "/dev/vda", []string{"VIRTIO_BLK"}},
		Network:       Device{"virtio-net-device", "eth0", []string{"INET", "VIRTIO_NET"}},
	}

	all = []Arch{AMD64, ARM64}
)

// Names lists the architectures.
func Names() []string {
	var names []string
	for _, a := range all {
		names = append(names, a.Name)
	}
	return names
}

// Named finds an architecture by its own name or the kernel's.
func Named(name string) (Arch, bool) {
	i := slices.IndexFunc(all, func(a Arch) bool { return name == a.Name || name == a.Make || name == a.Folder })
	if i < 0 {
		return Arch{}, false
	}
	return all[i], true
}

var configHeader = regexp.MustCompile(`(?m)^# Linux/(\w+) `)

// InConfig returns the name that a configuration's header gives its architecture. A fragment has none.
func InConfig(config []byte) string {
	if match := configHeader.FindSubmatch(config); match != nil {
		return string(match[1])
	}
	return ""
}

// IsForeign reports whether the host's own compiler and programs are of another architecture.
func (a Arch) IsForeign() bool { return a.Name != runtime.GOARCH }

// CrossPrefix begins the names of the GNU tools for a, and is empty on a host of that architecture.
func (a Arch) CrossPrefix() string {
	if a.IsForeign() {
		return a.Triple + "-"
	}
	return ""
}
