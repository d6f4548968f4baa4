# Shortcuts for contributors. CONTRIBUTING.md says more about each.

.PHONY: help test lint fuzz soak bench ci

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-6s %s\n", $$1, $$2 }' Makefile

test: ## Run the root module's tests
	go test ./...

lint: ## Check formatting, vet and lint in every module
	.ci/run lint

fuzz: ## Run each fuzzer for five minutes, or for FUZZTIME=20s
	.ci/fuzz $(FUZZTIME)

soak: ## Simulate a million crash recoveries, or RECOVERIES=1000
	.ci/soak $(RECOVERIES)

bench: ## Compare with other engines, on a tenth of the data
	go run -C bench . -quick

ci: ## Lint and test every module, as CI does
	.ci/run
