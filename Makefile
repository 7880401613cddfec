PACKAGES := bubblewrap gcc git libc6-dev make universal-ctags
TEST_PACKAGES := $(PACKAGES) afl++ bc bison clang cmake flex g++ libclang-rt-dev llvm perl procps valgrind

# These tags are the libraries' own. They leave out the clients of Kubernetes and xDS, which the embedded Temporal
# server would pull in and never use. .goreleaser.yaml and docs/getting-started.md have them too.
export GOFLAGS := $(shell go env GOFLAGS) -tags=release,disable_grpc_modules

# The checkers are pinned here, and not in go.mod, so that they cannot move the product's own libraries.
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/code-researcher/tools
GOLANGCI_LINT := $(TOOLS)/v2.12.2/golangci-lint
WORKFLOWCHECK := $(TOOLS)/v0.5.0/workflowcheck

.PHONY: help build demo test lint bench-search

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 22

build: ## Build bin/code-researcher; the first time takes about eight minutes on two cores
	@scripts/install-packages $(PACKAGES)
	go build -o bin/code-researcher .

demo: build ## Repair the bundled crash
	bin/code-researcher demo --out demo-results

# Many tests wait for a server or a timer, so more of them run at once than there are cores.
test: ## Run the tests
	@scripts/install-packages $(TEST_PACKAGES)
	go test -timeout 30m -parallel $$(($$(nproc) * 2)) ./...

lint: $(GOLANGCI_LINT) $(WORKFLOWCHECK) ## Run go vet, golangci-lint and workflowcheck
	go vet ./...
	$(GOLANGCI_LINT) run --allow-serial-runners ./...
	$(WORKFLOWCHECK) -test=false ./workflows

bench-search: build ## Time the searches beside ripgrep and git: TREE=checkout HISTORY=repository GENERATED=commits
	@scripts/install-packages $(PACKAGES) ripgrep
	go run ./stress/searchbench -tree="$(TREE)" -history="$(HISTORY)" -generated=$(or $(GENERATED),0) -patterns="$(PATTERNS)"

$(GOLANGCI_LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(notdir $(@D))

$(WORKFLOWCHECK):
	GOBIN=$(@D) go install go.temporal.io/sdk/contrib/tools/workflowcheck@$(notdir $(@D))

include $(wildcard *.mk)
