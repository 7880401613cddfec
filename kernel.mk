# Tests that build and boot real kernels. They keep their sources and builds here, so only a first run is slow.
export KERNEL_TEST_DIR ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/code-researcher/kernel-tests

KERNEL_PACKAGES := bc bison bubblewrap busybox-static ccache flex gcc git libc6-dev libelf-dev libssl-dev make procps qemu-system-x86 xz-utils
IMAGE_PACKAGES := dropbear-bin e2fsprogs
KERNEL_TEST := go test -count=1 -v -timeout 3h ./validator
KERNEL_APT := $(if $(filter 0,$(shell id -u)),,sudo) env DEBIAN_FRONTEND=noninteractive apt-get -qq

# $(call kernel-install,PACKAGES) installs those that are missing.
kernel-install = test "$$(dpkg-query -Wf '$${db:Status-Status}\n' $(1) 2>/dev/null | grep -cx installed)" = $(words $(1)) || \
	{ $(KERNEL_APT) update && $(KERNEL_APT) install -y --no-install-recommends $(1); }

.PHONY: test-kernel test-kernel-long bench-kernel

test-kernel: lay-out-linux-adfs-no-zones ## Crash a real kernel, and judge good and bad patches for it
	$(KERNEL_TEST) -run '^TestKernel'

test-kernel-long: lay-out-linux-adfs-no-zones lay-out-linux-cpu-timer-leak ## Hangs, a leak, and defconfig on a disk image
	@$(call kernel-install,$(IMAGE_PACKAGES))
	$(KERNEL_TEST) -run '^TestLongKernel'

bench-kernel: lay-out-linux-adfs-no-zones ## Time the judging of a kernel patch beside plain make and QEMU
	$(KERNEL_TEST) -run '^$$' -bench '^BenchmarkKernel' -benchtime 5x

lay-out-linux-%:
	@$(call kernel-install,$(KERNEL_PACKAGES))
	@test -d "$(KERNEL_TEST_DIR)/linux-$*/src" || $(KERNEL_APT) update
	testdata/cases/prepare-linux testdata/cases/linux-$* "$(KERNEL_TEST_DIR)/linux-$*"
