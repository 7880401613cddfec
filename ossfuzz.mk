# These targets build our own project definitions with buildah, on a stand-in for OSS-Fuzz's base image that is made
# from Debian's packages and served from loopback.

OSS_FUZZ_BASE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/code-researcher/image-tests/oss-fuzz-base.tar
OSS_FUZZ_TEST := OSS_FUZZ_BASE="$(OSS_FUZZ_BASE)" go test -count=1 -v -timeout 3h ./starter/internal/ossfuzz

.PHONY: oss-fuzz-base test-oss-fuzz bench-oss-fuzz test-init-fuzzed

oss-fuzz-base:
	@scripts/install-packages $(PACKAGES) buildah ccache mmdebstrap uidmap
	starter/internal/ossfuzz/testdata/base/make "$(OSS_FUZZ_BASE)"

test-oss-fuzz: oss-fuzz-base ## Make cases from an OSS-Fuzz and a ClusterFuzzLite definition, and judge patches in them
	$(OSS_FUZZ_TEST) -run '^TestRealImage$$'

bench-oss-fuzz: oss-fuzz-base lay-out-cases ## Time a patch's build beside a whole `compile`; OSS_FUZZ_CASES=/a:/b adds your own cases
	OSS_FUZZ_CASES="$(OSS_FUZZ_CASES)" $(OSS_FUZZ_TEST) -run '^$$' -bench . -benchtime $(or $(ROUNDS),3)x

test-init-fuzzed: ## Link a fuzz target by the build that `init` writes for each build system
	@scripts/install-packages $(PACKAGES) autoconf automake clang cmake libclang-rt-dev llvm meson
	TEST_SLOW_EXAMPLES=1 go test -count=1 -v ./starter/internal/scaffold
