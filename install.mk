# Tests of docs/getting-started.md and docs/fuzzers.md that are too slow for `make test`.
ACTIONLINT := $(TOOLS)/actionlint/bin/actionlint
GORELEASER := $(TOOLS)/goreleaser/bin/goreleaser
SLOW_TEST := TEST_SLOW_EXAMPLES=1 go test -count=1 -v -timeout 1h ./starter

.PHONY: test-init test-recipes test-install release test-release check-release

test-init: ## Build a CMake, Meson, autotools and Make project with the case files that `init` writes
	@scripts/install-packages $(PACKAGES) autoconf automake cmake meson
	$(SLOW_TEST) -run '^TestTheCaseThatInitWrites'

test-recipes: $(ACTIONLINT) ## Run the recipes of docs/fuzzers.md: libFuzzer, `init` and GitHub Actions
	@scripts/install-packages $(PACKAGES) clang g++ libclang-rt-dev llvm
	PATH="$(dir $(ACTIONLINT)):$$PATH" $(SLOW_TEST) -run '^TestTheManualsExamplesRun$$'

test-install: ## Install the last commit in three ways, and run `demo` and `fix` with each as an ordinary user
	@scripts/install-packages $(PACKAGES)
	$(SLOW_TEST) -run '^TestInstalled'

# GoReleaser needs the address of a remote, which a checkout may lack. It never contacts that address.
WITH_REMOTE := GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=remote.origin.url GIT_CONFIG_VALUE_0=https://example.invalid/owner/name

check-release: $(GORELEASER) ## Check the release configuration
	$(WITH_REMOTE) $(GORELEASER) check

release: $(GORELEASER) ## Build the archives for amd64 and arm64 in dist/, and publish nothing
	$(WITH_REMOTE) $(GORELEASER) release --snapshot --clean --parallelism 1 --timeout 2h

test-release: release ## Run `demo` and `fix` from the amd64 archive as an ordinary user, and start the arm64 program
	@scripts/install-packages $(PACKAGES) qemu-user
	$(SLOW_TEST) -run '^TestTheReleaseArchives'

$(ACTIONLINT):
	micromamba create -qy -p $(TOOLS)/actionlint -c conda-forge actionlint shellcheck

$(GORELEASER):
	micromamba create -qy -p $(TOOLS)/goreleaser -c conda-forge goreleaser
