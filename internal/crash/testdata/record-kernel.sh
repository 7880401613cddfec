#!/usr/bin/env bash
# record-kernel.sh SCRATCH [NAME...]
# Records kernel/*.txt by crashing the kernel that build-kernel.sh left in SCRATCH. Needs QEMU, cpio and a static busybox.
# Afterwards run `go test ./internal/crash -update` and read the diff.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
scratch=$(realpath "$1")
wanted=" ${*:2} "

# record NAME COMMAND [KERNEL_ARGUMENTS]: COMMAND runs in the guest; the log starts where it does.
record() {
	[[ $wanted == "  " || $wanted == *" $1 "* ]] || return 0
	mkdir -p "$scratch"/guest/{bin,dev,proc,sys}
	cp "$(command -v busybox)" "$scratch/guest/bin"
	cat >"$scratch/guest/init" <<-END
		#!/bin/busybox sh
		/bin/busybox --install -s /bin
		mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t debugfs debugfs /sys/kernel/debug
		mknod /dev/null c 1 3
		lkdtm() { (echo \$1 >/sys/kernel/debug/provoke-crash/DIRECT); }
		fault() { (echo \$1 >/proc/faults); }
		echo guest started
		$2
		sleep 1; echo guest finished; reboot -f
	END
	chmod +x "$scratch/guest/init"
	(cd "$scratch/guest" && find . | cpio --quiet -o -H newc) >"$scratch/guest.cpio"
	timeout 200 qemu-system-x86_64 -m 1024 -smp 2,sockets=2 -display none -serial "file:$scratch/console" -no-reboot -nic none \
		-kernel "$scratch/kasan/arch/x86/boot/bzImage" -initrd "$scratch/guest.cpio" -append "console=ttyS0 panic=-1 ${3:-}"
	{
		printf 'origin: recorded from a kasan kernel: %s\n\n' "$2"
		sed -n "/${from:-guest started}/,\$p" "$scratch/console" | (cd "$here" && go run ./programs/symbolize "$scratch/kasan/vmlinux" "$scratch/linux") |
			sed "s|$scratch/||g"
	} >"$here/kernel/$1.txt"
}

record kasan-use-after-free 'fault use_after_free'
record kasan-out-of-bounds 'fault copy_too_much' kasan.fault=panic
record kasan-double-free 'lkdtm SLAB_FREE_DOUBLE'
record kfence-use-after-free 'fault guarded_after_free' kfence.sample_interval=10
record ubsan-shift 'fault shift'
# KASAN speaks first of these two, so their logs start later.
from='general protection' record protection-fault 'fault wild_pointer' oops=panic
from='BUG: kernel NULL' record null-dereference 'lkdtm EXCEPTION'
record kasan-null-dereference 'lkdtm EXCEPTION'
record page-fault 'lkdtm WRITE_RO'
record divide-error 'fault divide'
record bug 'lkdtm BUG' oops=panic
record warning 'lkdtm WARNING_MESSAGE' panic_on_warn=1
record refcount 'lkdtm REFCOUNT_INC_ZERO'
record list-corruption 'lkdtm CORRUPT_LIST_ADD'
record usercopy 'lkdtm USERCOPY_KERNEL'
record lockdep-circular 'fault lock_order'
record lockdep-unlock-balance 'fault unlock_twice'
record sleep-in-atomic 'fault sleep_in_atomic'
record hung-task 'lkdtm HUNG_TASK & sleep 8' sysctl.kernel.hung_task_timeout_secs=2
record soft-lockup 'lkdtm SOFTLOCKUP & sleep 60' 'watchdog_thresh=4 softlockup_panic=1'
record rcu-stall 'lkdtm SOFTLOCKUP & sleep 60' 'rcupdate.rcu_cpu_stall_timeout=5 sysctl.kernel.panic_on_rcu_stall=1'
record kmemleak 'fault leak; cd /sys/kernel/debug; for i in 1 2; do sleep 4; echo scan >kmemleak; done; cat kmemleak'
record panic 'lkdtm PANIC'
record stack-dump-only 'echo "WARNING: low on coffee"; lkdtm REPORT_STACK'
