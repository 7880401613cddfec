.PHONY: bench-bisect

bench-bisect: build ## Count the builds of `bisect` beside those of `git bisect`: CASES=folder of cases
	go run ./stress/bisectbench -program bin/code-researcher "$(CASES)"
