# Faults and load, against the built program.
# SEED chooses the scripts and the faults, and KILLS counts the kills of each test.
SEED ?= 1
KILLS ?= 50
# CRASHES is a regular expression for the sizes of the nights that bench-load runs.
CRASHES ?= 5|20|200
STRESS = STRESS_PROGRAM="$(CURDIR)/bin/code-researcher" SEED=$(SEED) KILLS=$(KILLS) \
	go test -count=1 -v -timeout 4h ./stress

.PHONY: test-faults test-faults-kernel bench-load bench-step

# This needs user namespaces. It gets Temporal's own server with micromamba, unless FLEET_PATH names a folder with it.
test-faults: $(filter $(FLEET_TOOLS)/bin,$(FLEET_PATH))
test-faults: build ## Kills, outages, pauses, a busy machine, a full disk, greedy programs and the key: SEED=1 KILLS=50
	@scripts/install-packages $(PACKAGES) mount util-linux
	STRESS_TEMPORAL="$(FLEET_PATH)/temporal" $(STRESS) -parallel 8 -skip '^TestKernel'

test-faults-kernel: build lay-out-linux-adfs-no-zones ## Kill a kernel's run under QEMU and under the compiler
	KERNEL_TEST_DIR="$(KERNEL_TEST_DIR)" $(STRESS) -run '^TestKernel'

bench-step: build ## Time our own overhead on one step; the machine should be idle
	$(STRESS) -run '^$$' -benchtime 1x -bench '^BenchmarkStep'

bench-load: bench-step ## Also size a long history, and work through nights of 5, 20 and 200 crashes
	$(STRESS) -run '^$$' -benchtime 1x -bench '^BenchmarkHistory|^BenchmarkNight/^($(CRASHES))$$'
