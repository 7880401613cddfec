# These targets make real container images from Debian's packages, and serve them from a registry on loopback.

IMAGE_TEST_DIR ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/code-researcher/image-tests
IMAGE_TEST := IMAGE_TEST_DIR="$(IMAGE_TEST_DIR)" go test -count=1 -v -timeout 3h ./validator

.PHONY: test-image test-image-kernel

# The image has no llvm-symbolizer, so the host's is lent.
test-image: ## Validate, experiment, fuzz and bisect inside an image
	@scripts/install-packages $(PACKAGES) llvm mmdebstrap uidmap
	scripts/make-image -c validator/testdata/image -e CC=clang-16 -e 'CFLAGS=-g -fsanitize=address,fuzzer-no-link' \
		"$(IMAGE_TEST_DIR)/programs.tar" clang-16 libclang-rt-16-dev libc6-dev libstdc++-12-dev make
	$(IMAGE_TEST) -run '^TestDebianImage$$'

# The image has no plain gcc, and the host must have no gcc-11.
test-image-kernel: lay-out-linux-adfs-no-zones ## Crash and repair a kernel whose compiler is only in an image
	@scripts/install-packages mmdebstrap uidmap
	scripts/make-image "$(IMAGE_TEST_DIR)/kernel.tar" bc bison flex gcc-11 libc6-dev libelf-dev libssl-dev make
	KERNEL_TEST_DIR="$(KERNEL_TEST_DIR)" $(IMAGE_TEST) -run '^TestImagesKernel$$'
