CONTROLLER_GEN_VERSION := v0.23.0

TOOLS := $(CURDIR)/.tools
PKGS ?= ./...
RACE ?= true

.DEFAULT_GOAL := help
.PHONY: help build tools test lint generate check-generated
# Each target keeps the cores busy by itself, and check-generated writes sources.
.NOTPARALLEL:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-10s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/lockstep
	CGO_ENABLED=0 go build -o bin/lockstep ./cmd/lockstep

tools: ## Get etcd, Kubernetes and Gitea into .tools
	@go run ./test/cmd/tools

# One binary serves every package. Tests mostly wait, so more of them than
# there are cores run at once.
test: tools ## Run the unit and integration tests (options: PKGS, RUN, RACE=false)
	go build -race=$(RACE) -o "$(TOOLS)/test/lockstep" ./cmd/lockstep
	LOCKSTEP_BIN="$(TOOLS)/test/lockstep" go test -race=$(RACE) -count=1 -parallel=4 -timeout=15m -run='$(value RUN)' $(PKGS)

lint: check-generated ## Run the linters, and check that generated files are current
	@go run ./test/cmd/tools golangci-lint
	go vet $(PKGS)
	"$(TOOLS)/bin/golangci-lint" run $(PKGS)

generate: ## Regenerate CRDs and deep-copy methods
	@"$(TOOLS)/bin/controller-gen" --version 2>/dev/null | grep -qF $(CONTROLLER_GEN_VERSION) || \
		GOBIN="$(TOOLS)/bin" go install sigs.k8s.io/controller-tools/cmd/controller-gen@$(CONTROLLER_GEN_VERSION)
	PATH="$(TOOLS)/bin:$$PATH" go generate ./...

# Compares the files before and after, so uncommitted work does not fail it.
checksums = find cmd sync reconcilers kustomize -type f -exec cksum {} + | sort -k 3
check-generated:
	@mkdir -p "$(TOOLS)" && $(checksums) >"$(TOOLS)/checksums"
	@$(MAKE) --no-print-directory generate
	@$(checksums) | diff "$(TOOLS)/checksums" - || \
		{ echo "These generated files were out of date and have been rewritten; commit them." >&2; exit 1; }
