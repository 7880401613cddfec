package narrow

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/crash"
)

// tree has one of each construct that the kernel's own files use. Tests on a real one are in package validator.
var tree = map[string]string{
	"Kconfig": `
source "arch/$(SRCARCH)/Kconfig"
source "kernel/Kconfig"
source "net/Kconfig"
source "fs/Kconfig"
source "drivers/Kconfig"
source "lib/Kconfig.debug"`,
	"arch/x86/Kconfig": `
config X86
	def_bool y
	select HAVE_BUS
config HAVE_BUS
	bool
config IA32_EMULATION
	bool "32-bit programs"`,
	"kernel/Kconfig": `
config CGROUPS
	bool "Groups"
config BPF_SYSCALL
	bool "A costly feature"`,
	"lib/Kconfig.debug": `
config KASAN
	bool "A sanitizer"
config KCOV
	bool "Coverage"`,
	"net/Kconfig": `
menuconfig NET
	bool "Networking"
	help
	  This text has what looks like an entry.

	  depends on TOKEN
if NET
config IPV6
	tristate "IPv6"
config TOKEN
	tristate "A protocol"
source "net/sched/Kconfig"
endif # NET`,
	"net/sched/Kconfig": `
menu "Queues"
	depends on $(cc-option,-fa $(success,b)) && \
		NET_SCHED
config NET_SCH_RING
	tristate "The faulty queue"
	depends on IPV6 || IPV6=n
	depends on (MISSING || 9P_HELPER) && !UML
config NET_SCH_FAIR
	tristate "Another queue"
config RING_STATS
	bool "A feature beside it"
endmenu
config NET_SCHED
	bool "Scheduling"`,
	"fs/Kconfig": `source "fs/disc/Kconfig"`,
	"fs/disc/Kconfig": `
config DISC_FS
	tristate "A file system"
	select MAPPING
config DISC_DEBUG
	bool "Its assertions"
config DISC_ACL
	bool "One of its features"
config MAPPING
	tristate`,
	"drivers/Kconfig": `
config 9P_HELPER
	tristate "A helper"
	depends on HAVE_BUS
config BONDING
	tristate "Bonds"
config GUARD
	tristate "Named in an #if"
config DISK
	tristate "The guest's disk"
choice
	prompt "One of two"
config FAST
	bool "Fast"
endchoice`,

	"Kbuild":       "obj-$(CONFIG_NET) += net/\nobj-y += fs/",
	"net/Makefile": "ifdef CONFIG_NET_SCHED\nobj-y += core/ \\\n\tsched/\nendif",
	"net/sched/Makefile": "obj-$(CONFIG_NET_SCH_RING) += ring.o\nobj-$(CONFIG_NET_SCH_FAIR) += fair.o\n" +
		"ring-y := ring.o $(addprefix lib/, a.o slot.o)",
	"net/sched/lib/slot.c": "#ifdef CONFIG_TOKEN\n#endif\n#if IS_ENABLED(CONFIG_GUARD)\nvoid crash(void);\n#endif\n",
	"fs/Makefile":          "obj-$(CONFIG_MAPPING) += mapping.o",
}

func read(name string) []byte { return []byte(tree[name]) }

// narrowed returns the options that are turned off in a configuration that had them all on.
func narrowed(request Request, frames ...crash.Frame) []string {
	request.Kconfig = map[string][]byte{}
	for name := range tree {
		request.Kconfig[name] = read(name)
	}
	request.Whole = map[string]string{"HZ": "100"}
	for name := range readKconfig(maps.Clone(request.Kconfig), "x86") {
		request.Whole[name] = "y"
	}
	request.Read = read
	request.ArchFolder = "x86"
	request.Guest = []string{"DISK"}
	request.Report = &crash.Report{Stacks: []crash.Stack{{}, {Frames: frames}}}
	var off []string
	for name, value := range Config(request) {
		if value != request.Whole[name] {
			off = append(off, name)
		}
	}
	return off
}

var inRing = crash.Frame{File: "net/sched/lib/slot.c", Line: 4, InRepo: true}

func without(names []string, removed string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.Contains(strings.Fields(removed), name)
	})
}

func TestOnlyWhatTheCrashNeedsStays(t *testing.T) {
	optional := strings.Fields("9P_HELPER BONDING BPF_SYSCALL DISC_ACL DISC_FS GUARD IPV6 KCOV NET NET_SCHED " +
		"NET_SCH_FAIR NET_SCH_RING RING_STATS TOKEN")
	require.ElementsMatch(t, optional, narrowed(Request{}))

	ring := without(optional, "NET NET_SCHED NET_SCH_RING RING_STATS 9P_HELPER GUARD")
	require.ElementsMatch(t, ring, narrowed(Request{}, inRing))
	wider := without(ring, "BPF_SYSCALL IPV6 NET_SCH_FAIR TOKEN")
	require.ElementsMatch(t, wider, narrowed(Request{Wider: true}, inRing))

	// An option with no prompt stays on only if one that selects it does.
	mapping := crash.Frame{File: "fs/mapping.c", InRepo: true}
	require.ElementsMatch(t, without(optional, "DISC_FS DISC_ACL"), narrowed(Request{}, mapping))
}

func TestAReproducersNamesKeepTheirOptions(t *testing.T) {
	optional := narrowed(Request{})
	narrowedFor := func(program string) []string { return narrowed(Request{Programs: [][]byte{[]byte(program)}}) }
	for program, kept := range map[string]string{
		`syz_mount_image$disc(&(0x7f0000000000), "6162")`:    "DISC_FS DISC_ACL",
		`mount("/dev/ram0", "/mnt", "disc", 0, 0);`:          "DISC_FS DISC_ACL",
		`socket$inet6_udp(0xa, 0x2, 0x0)`:                    "NET IPV6",
		`socket(AF_INET6, SOCK_DGRAM, 0);`:                   "NET IPV6",
		`syscall(__NR_bpf, 5ul, 0ul);`:                       "BPF_SYSCALL",
		`ioctl(r0, 0x8933, &(0x7f0000000000)={'bond0\x00'})`: "BONDING",
		`memcpy(p, "\x09\x00\x66\x61\x69\x72\x00", 7);`:      "NET NET_SCHED NET_SCH_FAIR RING_STATS",
		`write(r0, ANY=[@ANYBLOB="09006661697200"])`:         "NET NET_SCHED NET_SCH_FAIR RING_STATS",
		`puts("the disc is fair"); fair();`:                  "",
	} {
		require.ElementsMatch(t, without(optional, kept), narrowedFor(program), program)
	}
	const helpers = "// autogenerated by syzkaller\nstatic char *devices[] = {\"bond0\"};\n"
	require.ElementsMatch(t, optional, narrowedFor(helpers+"int main(void) {}"))
}

func TestAFileIsListedUnderItsOwnOptionsAndThoseOfItsFolders(t *testing.T) {
	options, listed := Listing(read, "net/sched/lib/slot.c")
	require.True(t, listed)
	require.ElementsMatch(t, []string{"NET", "NET_SCHED", "NET_SCH_RING"}, options)
	for _, included := range []string{"net/sched/ring.h", "net/sched/table.c"} {
		options, listed = Listing(read, included)
		require.False(t, listed)
		require.ElementsMatch(t, []string{"NET", "NET_SCHED"}, options)
	}
}
