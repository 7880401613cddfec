.PHONY: test-bisect bench-bisect

test-bisect: ## Bisect through kills and pauses, to each kind of ending, and on many random histories
	@scripts/install-packages $(PACKAGES)
	go test -count=1 ./internal/bisect -seeds 20000 -bench . -benchtime 1x
	BISECT_TEST_LONG=1 go test -count=1 ./starter -run Bisect

bench-bisect: build ## Count the builds of `bisect` beside those of `git bisect`: BISECT_CASES=folder of cases
	go run ./stress/bisectbench -program bin/code-researcher "$(BISECT_CASES)"
