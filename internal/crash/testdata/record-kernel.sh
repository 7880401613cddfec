#!/usr/bin/env bash
# record-kernel.sh SCRATCH [NAME...]
# Records kernel/*.txt by crashing the kernels that build-kernel.sh left in SCRATCH. Needs QEMU, cpio and a static busybox.
# Afterwards run `go test ./internal/crash -update` and read the diff.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
scratch=$(realpath "$1")
wanted=" ${*:2} "

# record NAME DETECTOR COMMAND [KERNEL_ARGUMENTS]: COMMAND runs in the guest; the log starts where it does.
record() {
	[[ -f $scratch/$2/vmlinux && ($wanted == "  " || $wanted == *" $1 "*) ]] || return 0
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
		$3
		sleep 1; echo guest finished; reboot -f
	END
	chmod +x "$scratch/guest/init"
	(cd "$scratch/guest" && find . | cpio --quiet -o -H newc) >"$scratch/guest.cpio"
	timeout 200 qemu-system-x86_64 -m 1024 -smp 2,sockets=2 -display none -serial "file:$scratch/console" -no-reboot -nic none \
		-kernel "$scratch/$2/arch/x86/boot/bzImage" -initrd "$scratch/guest.cpio" -append "console=ttyS0 panic=-1 ${4:-}"
	{
		printf 'origin: recorded from a %s kernel: %s\n\n' "$2" "$3"
		sed -n '/guest started/,$p' "$scratch/console" | (cd "$here" && go run ./programs/symbolize "$scratch/$2/vmlinux" "$scratch/linux") |
			sed "s|$scratch/||g"
	} >"$here/kernel/$1.txt"
}

record kasan-use-after-free kasan 'fault use_after_free'
record kasan-out-of-bounds kasan 'fault copy_too_much' kasan.fault=panic
record kasan-double-free kasan 'lkdtm SLAB_FREE_DOUBLE'
record kfence-use-after-free kasan 'fault guarded_after_free' kfence.sample_interval=10
record ubsan-shift kasan 'fault shift'
record protection-fault kcsan 'fault wild_pointer' oops=panic
record kasan-null-dereference kasan 'lkdtm EXCEPTION'
record null-dereference kcsan 'lkdtm EXCEPTION'
record page-fault kasan 'lkdtm WRITE_RO'
record divide-error kasan 'fault divide'
record bug kasan 'lkdtm BUG' oops=panic
record warning kasan 'lkdtm WARNING_MESSAGE' panic_on_warn=1
record refcount kasan 'lkdtm REFCOUNT_INC_ZERO'
record list-corruption kasan 'lkdtm CORRUPT_LIST_ADD'
record usercopy kasan 'lkdtm USERCOPY_KERNEL'
record lockdep-circular kasan 'fault lock_order'
record lockdep-unlock-balance kasan 'fault unlock_twice'
record sleep-in-atomic kasan 'fault sleep_in_atomic'
record hung-task kasan 'lkdtm HUNG_TASK & sleep 8' sysctl.kernel.hung_task_timeout_secs=2
record soft-lockup kasan 'lkdtm SOFTLOCKUP & sleep 60' 'watchdog_thresh=4 softlockup_panic=1'
record rcu-stall kasan 'lkdtm SOFTLOCKUP & sleep 60' 'rcupdate.rcu_cpu_stall_timeout=5 sysctl.kernel.panic_on_rcu_stall=1'
record kmemleak kasan 'fault leak; cd /sys/kernel/debug; for i in 1 2; do sleep 4; echo scan >kmemleak; done; cat kmemleak'
record panic kasan 'lkdtm PANIC'
record stack-dump-only kasan 'echo "WARNING: low on coffee"; lkdtm REPORT_STACK'
record kcsan-race kcsan 'fault race' 'kcsan.skip_watch=200 panic_on_warn=1'
