# These targets build and boot real kernels.

# Sources and builds are kept here, so that only a first run is slow.
KERNEL_TEST_DIR ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/code-researcher/kernel-tests

KERNEL_PACKAGES := bc bison bubblewrap busybox-static ccache e2fsprogs flex gcc git libc6-dev libelf-dev libssl-dev \
	make openssl perl procps qemu-system-x86 universal-ctags xz-utils
# KERNEL_TEST_DIR turns these tests on, so it is not exported, which would turn them on in `make test` too.
KERNEL_TEST := KERNEL_TEST_DIR="$(KERNEL_TEST_DIR)" go test -count=1 -v -timeout 3h ./validator

.PHONY: test-kernel test-kernel-long test-kernel-arm64 bench-kernel

test-kernel: lay-out-linux-adfs-no-zones ## Crash a real kernel, and judge good and bad patches for it
	$(KERNEL_TEST) -run '^TestKernel'

# The leak and the disk images share one kernel: a trimmed defconfig with KASAN, kmemleak and IPv4.
test-kernel-long: lay-out-linux-adfs-no-zones lay-out-linux-cpu-timer-leak ## Hangs, a leak, a bisection, and defconfig on a disk image
	@scripts/install-packages dropbear-bin
	$(KERNEL_TEST) -run '^TestLongKernel'

test-kernel-arm64: lay-out-linux-adfs-no-zones ## Cross-build an arm64 kernel, crash it, and judge patches for it
	@scripts/install-packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-system-arm
	$(KERNEL_TEST) -run '^TestArm64Kernel$$'

bench-kernel: lay-out-linux-adfs-no-zones ## Time a kernel's copy and its patches beside cp, make and QEMU
	$(KERNEL_TEST) -run '^$$' -bench '^BenchmarkKernel' -benchtime 5x

lay-out-linux-%:
	@scripts/install-packages $(KERNEL_PACKAGES)
	@test -d "$(KERNEL_TEST_DIR)/linux-$*/src" || $(if $(filter 0,$(shell id -u)),,sudo) apt-get -qq update
	testdata/cases/prepare-linux testdata/cases/linux-$* "$(KERNEL_TEST_DIR)/linux-$*"
