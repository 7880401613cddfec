# RELEASED is the commit of the last release.
RELEASED ?= c3dbb29
APIDIFF := $(TOOLS)/v0.0.0-20260611194520-c48552f49976/apidiff

.PHONY: check-api

# Programs and tests are taken out of the release, since nobody can import them.
# apidiff takes a type that has moved for another type, even behind an alias. So its complaints about a change
# between our own types are dropped, and api_test.go, which follows a move, judges those.
check-api: $(APIDIFF) ## Fail if a program written against the release would break: RELEASED=commit
	go test -run TestTheReleasedAPIIsKept .
	@set -e; \
	work=$$(mktemp -d); \
	trap 'rm -rf "$$work"' EXIT; \
	module=$$(go list -m); \
	git archive --output "$$work/release.tar" "$(RELEASED)"; \
	tar -xf "$$work/release.tar" -C "$$work" --exclude '*_test.go'; \
	grep -rlx --include '*.go' 'package main' "$$work" | xargs rm; \
	(cd "$$work" && $(APIDIFF) -m -w release.api "$$module"); \
	$(APIDIFF) -m -incompatible "$$work/release.api" "$$module" >"$$work/changes"; \
	! grep -v -e ": changed from .*$$module/" -e ': changed from \(.*\) to \1$$' "$$work/changes"

$(APIDIFF):
	GOBIN=$(@D) go install golang.org/x/exp/cmd/apidiff@$(notdir $(@D))

.PHONY: test-library

# The examples become the tests of a module of their own, which cannot import our internal packages.
test-library: ## Run the Go API's examples from a second module
	@scripts/install-packages $(PACKAGES)
	@set -e; \
	work=$$(mktemp -d); \
	trap 'rm -rf "$$work"' EXIT; \
	module=$$(go list -m); \
	cp --parents go.mod go.sum */example_test.go "$$work"; \
	cd "$$work"; \
	go mod edit -module example.org/user -require "$$module@v0.0.0" -replace "$$module=$(CURDIR)"; \
	go test -v ./...
