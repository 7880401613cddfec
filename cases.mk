# Tests on real crashes in Debian 12's source packages. They keep their sources and builds here, so only a first run is slow.
CASES_CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/code-researcher
export CASES_DIR ?= $(CASES_CACHE)/cases
export CASES_STATE ?= $(CASES_CACHE)/cases-state

CASES := $(filter-out linux-%,$(notdir $(patsubst %/origin,%,$(wildcard testdata/cases/*/origin))))
CASES_PACKAGES := $(PACKAGES) debian-archive-keyring dpkg-dev patch xz-utils

.PHONY: lay-out-cases test-cases measure-checks

lay-out-cases: ## Fetch the five user-space cases
	@scripts/install-packages $(CASES_PACKAGES)
	@for name in $(CASES); do testdata/cases/prepare "testdata/cases/$$name" "$(CASES_DIR)/$$name" || exit; done

test-cases: build lay-out-cases ## Show `validate` accepting each maintainers' fix and rejecting a harmless edit
	CASES_PROGRAM="$(CURDIR)/bin/code-researcher" go test -count=1 -v -timeout 1h -run '^TestRealCases$$' ./validator

measure-checks: lay-out-cases lay-out-linux-adfs-no-zones ## Judge the deliberately bad patches, with and without the checks
	MEASURE_CHECKS=1 KERNEL_TEST_DIR="$(KERNEL_TEST_DIR)" go test -count=1 -v -timeout 3h -run '^TestMeasureChecks$$' ./validator
