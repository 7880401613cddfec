package vm

import (
	"fmt"
	"strconv"
	"strings"
)

// defaultCmdline makes every report end in a panic and every panic end QEMU, so that no time is spent waiting.
// The times on the console's lines tell the kernel's messages from others.
const defaultCmdline = "oops=panic panic_on_warn=1 panic=-1 printk.devkmsg=on printk.time=1 nokaslr net.ifnames=0"

// hangDetectors lists the limits after which a kernel reports a hang, each with the option that sets it, if one does,
// and the most seconds that it is given. Those are syzbot's for emulated guests, and end within a full run.
var hangDetectors = []struct {
	parameter, option string
	most              int
}{
	{"rcupdate.rcu_cpu_stall_timeout", "RCU_CPU_STALL_TIMEOUT", 300},
	{"sysctl.kernel.hung_task_timeout_secs", "DEFAULT_HUNG_TASK_TIMEOUT", 420},
	{"watchdog_thresh", "", 165},
	{"workqueue.watchdog_thresh", "", 420},
	{"sysctl.net.core.netdev_unregister_timeout_secs", "", 420},
}

// deviceCounts lists the parameters with which syzbot's kernels make more devices than emulation can start in time.
var deviceCounts = []string{"dummy_hcd.num", "max_loop", "nbds_max", "vivid.n_devs"}

// mostDevices has one for each process of a reproducer.
const mostDevices = 8

func (m Machine) cmdline(board, root string, leaks bool) string {
	builtIn := strings.Trim(m.Options["CMDLINE"], `"`)
	var words []string
	if !m.Arch.KeepsCmdline {
		words = append(words, builtIn)
	}
	kmemleak := "kmemleak=off"
	if leaks {
		kmemleak = "kmemleak=on"
	}
	words = append(words, defaultCmdline, m.Arch.Cmdline, board, kmemleak, root)
	if m.Accel == Emulation {
		words = append(words, m.emulationLimits(builtIn)...)
	}
	return strings.Join(append(words, m.Cmdline), " ")
}

// emulationLimits lengthens the limits that a configuration sets for real hardware, and has it start fewer devices.
func (m Machine) emulationLimits(builtIn string) []string {
	set := map[string]string{}
	for word := range strings.FieldsSeq(builtIn) {
		name, value, _ := strings.Cut(word, "=")
		set[name] = value
	}
	var words []string
	for _, detector := range hangDetectors {
		value, isSet := set[detector.parameter]
		if !isSet {
			value = m.Options[detector.option]
		}
		if seconds, _ := strconv.Atoi(value); 0 < seconds && seconds < detector.most {
			words = append(words, fmt.Sprintf("%s=%d", detector.parameter, min(slowdown*seconds, detector.most)))
		}
	}
	for _, parameter := range deviceCounts {
		if count, _ := strconv.Atoi(set[parameter]); count > mostDevices {
			words = append(words, fmt.Sprintf("%s=%d", parameter, mostDevices))
		}
	}
	return words
}
