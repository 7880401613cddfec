# Tests of the separate workers of docs/fleet.md, with Temporal's own server and an S3 server.
# The first run gets both from conda-forge with micromamba, unless FLEET_PATH names a folder that has them.
FLEET_TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/code-researcher/fleet-tools
FLEET_PATH ?= $(FLEET_TOOLS)/bin

.PHONY: test-fleet

test-fleet: $(filter $(FLEET_TOOLS)/bin,$(FLEET_PATH)) ## Run and kill workers on real Temporal and S3 servers
	@scripts/install-packages $(PACKAGES) curl
	FLEET_TEST_PATH="$(FLEET_PATH)" go test -count=1 -v -timeout 30m -parallel 2 -run '^TestFleet' ./starter

$(FLEET_TOOLS)/bin:
	micromamba create --yes --quiet --prefix "$(FLEET_TOOLS)" --override-channels --channel conda-forge \
		temporalio-cli seaweedfs
