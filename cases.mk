# These targets test on real crashes in Debian 12's source packages.

# Sources and builds are kept here, so that only a first run is slow.
CASES_CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/code-researcher
export CASES_DIR ?= $(CASES_CACHE)/cases
export CASES_STATE ?= $(CASES_CACHE)/cases-state

SUITE_DIR ?= $(CASES_CACHE)/suite

# CI has time for these five. The suite is every case.
CASES := cjson-trailing-comma libxml2-catalog-loop libxml2-schematron-name lua-const-env yajl-error-leak
SUITE := $(notdir $(patsubst %/origin,%,$(wildcard testdata/cases/*/origin)))
SUITE_KERNELS := $(filter linux-%,$(SUITE))
SUITE_PROGRAMS := $(filter-out linux-%,$(SUITE))
CASES_PACKAGES := $(PACKAGES) debian-archive-keyring dpkg-dev patch xz-utils
CASES_TEST := CASES_PROGRAM="$(CURDIR)/bin/code-researcher" \
	go test -count=1 -v -timeout 3h -run '^TestRealCases$$' ./validator
lay_out_programs = for name in $(1); do \
	testdata/cases/prepare "testdata/cases/$$name" "$(CASES_DIR)/$$name" || exit; done

.PHONY: bench-verdict lay-out-cases test-cases lay-out-suite test-suite measure-checks

lay-out-cases: ## Fetch the five cases that CI runs
	@scripts/install-packages $(CASES_PACKAGES)
	@$(call lay_out_programs,$(CASES))

test-cases: build lay-out-cases ## Show `validate` accepting each maintainers' fix and rejecting a harmless edit
	CASES_NAMES="$(CASES)" $(CASES_TEST)

lay-out-suite: $(addprefix lay-out-,$(SUITE_KERNELS)) ## Fetch every real case, and link them all in one folder
	@scripts/install-packages $(CASES_PACKAGES) g++ zlib1g-dev
	@$(call lay_out_programs,$(SUITE_PROGRAMS))
	@mkdir -p "$(SUITE_DIR)"
	@for name in $(SUITE_PROGRAMS); do ln -sfrT "$(CASES_DIR)/$$name" "$(SUITE_DIR)/$$name" || exit; done
	@for name in $(SUITE_KERNELS); do ln -sfrT "$(KERNEL_TEST_DIR)/$$name" "$(SUITE_DIR)/$$name" || exit; done
	@echo "The suite is in $(SUITE_DIR)"

test-suite: build lay-out-suite ## Do what test-cases does for every real case, kernels too
	CASES_DIR="$(SUITE_DIR)" CASES_NAMES="$(SUITE_PROGRAMS)" $(CASES_TEST)
	CASES_DIR="$(SUITE_DIR)" CASES_NAMES="$(SUITE_KERNELS)" CASES_STATE="$(KERNEL_TEST_DIR)/state" \
		$(CASES_TEST) -parallel 1

measure-checks: lay-out-cases lay-out-linux-adfs-no-zones ## Judge the deliberately bad patches, with and without the checks
	MEASURE_CHECKS=1 KERNEL_TEST_DIR="$(KERNEL_TEST_DIR)" \
		go test -count=1 -v -timeout 3h -run '^TestMeasureChecks$$' ./validator

bench-verdict: build lay-out-cases ## Time verdicts beside the bare commands, one and four at a time; the machine should be idle
	CASES_PROGRAM="$(CURDIR)/bin/code-researcher" CASES_NAMES="cjson-trailing-comma yajl-error-leak" \
		go test -count=1 -timeout 3h -run '^$$' -bench '^BenchmarkVerdict' -benchtime 5x ./validator
