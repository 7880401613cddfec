# Tests of docs/nightly.md that are too slow for `make test`.

.PHONY: test-nightly test-story test-syzbot

test-nightly: ## Test missed and overlong nights, and the folders of real libFuzzer and AFL++ runs
	@scripts/install-packages $(PACKAGES) afl++ clang libclang-rt-dev
	NIGHTLY_LONG=1 go test -count=1 -v -timeout 30m -run '^TestLongNight' ./starter

test-story: lay-out-cases ## Follow a crash of cJSON from libFuzzer's folder to its merged patch
	@scripts/install-packages $(PACKAGES) clang libclang-rt-dev llvm
	STORY_CASE="$(CASES_DIR)/cjson-trailing-comma" go test -count=1 -v -run '^TestTheStoryOfACrash$$' ./starter

test-syzbot: lay-out-linux-adfs-no-zones ## Repair a real kernel's bug from a local syzbot, then follow it to its fix with --onto
	KERNEL_TEST_DIR="$(KERNEL_TEST_DIR)" go test -count=1 -v -timeout 3h -run '^TestSyzbotWithARealKernel$$' ./starter
