CONTROLLER_GEN_VERSION := v0.23.0

TOOLS := $(CURDIR)/.tools
PKGS ?= ./...
RACE ?= true
NODE ?= simulated
IMAGE ?= localhost/lockstep:latest
FUZZTIME ?= 20s
ROUNDS ?= 3
LATENCY ?= 0
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
RELEASE = -ldflags='-s -w -X main.version=$(VERSION)'
ARCH ?= $(shell go env GOARCH)

# Only the race detector needs cgo. Without it, all else shares one build cache.
export CGO_ENABLED := 0
RACE_ENV = CGO_ENABLED=$(if $(filter true,$(RACE)),1,0)
# These packages only parse, compress or hash, byte by byte, which is the race detector's worst case.
# It still sees what they do to their callers' maps and fields, since that goes through the runtime and
# reflect. Without intrinsics, it sees their atomic operations too.
BYTE_WORK = regexp/... compress/... encoding/json encoding/base64 unicode/... text/template/parse \
	go.yaml.in/... sigs.k8s.io/json/... k8s.io/kube-openapi/pkg/internal/... google.golang.org/protobuf/... \
	golang.org/x/crypto/blowfish golang.org/x/net/http2/hpack github.com/santhosh-tekuri/jsonschema/... \
	github.com/klauspost/compress/... github.com/pjbgf/sha1cd/...
RACE_FLAGS = $(if $(filter true,$(RACE)),-race $(foreach pattern,$(BYTE_WORK),-gcflags='$(pattern)=-race=false -d=ssa/intrinsics/off'))

TEST_BINARY = $(TOOLS)/test/lockstep$(if $(filter true,$(RACE)),-race)
# The servers and the binary are short-lived and small, so they need not collect garbage as often.
TEST_ENV = LOCKSTEP_BIN="$(TEST_BINARY)" GOGC=400
PACKAGES_AT_ONCE = $$(($$(getconf _NPROCESSORS_ONLN) + 1))
NEEDS_SERVERS = /test/(integration/.*|internal/rig|internal/controlplane)$$
# These mostly wait, so they go first: at the end they would leave the cores idle.
WAITING = /test/integration/(upgrade|command|faults)$$

.DEFAULT_GOAL := help
.PHONY: help demo sandbox demo-programs build dist image tools java-tools test test-all test-binary unit-tests integration-tests quick-tests fuzz bench e2e differential check-page check-install check-openapi lint generate check-generated
# Each target keeps the cores busy by itself, and check-generated writes sources.
.NOTPARALLEL:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-15s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: demo-programs ## Watch a push reach a local cluster and come back as a commit status (option: NODE=real)
	@"$(TOOLS)/demo/demo" -lockstep "$(TOOLS)/demo/lockstep" -node "$(NODE)"

sandbox: demo-programs ## Play the demo, then leave it running until Ctrl-C
	@"$(TOOLS)/demo/demo" -lockstep "$(TOOLS)/demo/lockstep" -node "$(NODE)" -sandbox

# The compiler is silent, so a loop shows signs of life.
demo-programs:
	@echo "Compiling Lockstep and the demo. The first time, that takes several minutes."
	@(t=0; while sleep 15 >/dev/null 2>&1; do echo "  still compiling ($$((t += 15)) s)"; done) & \
		trap "kill $$! 2>/dev/null" EXIT INT TERM; \
		go build -o "$(TOOLS)/demo/" ./cmd/lockstep ./test/demo

build: ## Build bin/lockstep
	go build -o bin/lockstep ./cmd/lockstep

dist: ## Build archives and their checksums in dist (options: PLATFORMS, VERSION)
	rm -rf dist && mkdir -p dist/files && cp LICENSE README.md dist/files
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; \
		GOOS=$$os GOARCH=$$arch go build $(RELEASE) -o dist/files/lockstep ./cmd/lockstep; \
		tar -czf "dist/lockstep_$(VERSION)_$${os}_$$arch.tar.gz" -C dist/files lockstep LICENSE README.md; \
	done
	rm -r dist/files && cd dist && $$(command -v sha256sum || echo shasum -a 256) *.tar.gz >checksums.txt

image: ## Build bin/lockstep-image.tar, with no Docker (options: IMAGE, ARCH)
	GOOS=linux GOARCH=$(ARCH) go build $(RELEASE) -o bin/linux/lockstep ./cmd/lockstep
	@go run ./test/cmd/image -binary bin/linux/lockstep -arch "$(ARCH)" -name "$(IMAGE)" -output bin/lockstep-image.tar

tools: ## Get etcd, Kubernetes and Gitea into .tools
	@go run ./test/cmd/tools

test: ## Run the quick suite, or the tests that PKGS and RUN choose, without the race detector
	@$(MAKE) --no-print-directory RACE=false tools unit-tests $(if $(filter-out ./...,$(PKGS))$(value RUN),integration-tests,quick-tests)

test-all: tools java-tools unit-tests integration-tests ## Run every test that needs no root, with the race detector (options: PKGS, RUN, RACE=false)

java-tools:
	@go run ./test/cmd/tools hazelcast

# Without debug information the binary links in half the time.
test-binary:
	$(RACE_ENV) go build $(RACE_FLAGS) -buildvcs=false -ldflags=-w -o "$(TEST_BINARY)" ./cmd/lockstep

# `make lint` runs go vet.
unit-tests:
	go list -e $(PKGS) | grep -vE '$(NEEDS_SERVERS)' | $(RACE_ENV) xargs -r go test -vet=off $(RACE_FLAGS) -run='$(value RUN)'

# Lockstep's code runs in the binary, so only that needs the race detector. Go's
# cache does not know of the binary. Tests wait much of the time, so more of
# them than there are cores run at once.
integration-tests: test-binary
	{ go list -e $(PKGS) | grep -E '$(WAITING)'; go list -e $(PKGS) | grep -E '$(NEEDS_SERVERS)' | grep -vE '$(WAITING)'; } | \
		$(TEST_ENV) xargs -r go test -vet=off -count=1 -p=$(PACKAGES_AT_ONCE) -parallel=4 -timeout=60m -run='$(value RUN)'

quick-tests: test-binary
	$(TEST_ENV) go run ./test/cmd/quick

# Go fuzzes one target at a time.
fuzz: ## Run each fuzz target for a while (options: FUZZTIME, PKGS, RUN)
	@set -e; for dir in $$(go list -f '{{.Dir}}' $(PKGS)); do \
		for target in $$(sed -n 's/^func \(Fuzz[A-Za-z0-9]*\)(.*/\1/p' "$$dir"/*.go | grep -E '$(value RUN)'); do \
			echo "$$target"; \
			go test -run='^$$' -fuzz="^$$target$$" -fuzztime=$(FUZZTIME) -fuzzminimizetime=100x "$$dir"; \
		done; \
	done

bench: tools build ## Measure what a commit costs; needs Linux (options: FLUX=folder, RUN, ROUNDS, LATENCY=10ms, CHART=file, PROFILES=folder)
	go run ./test/bench -lockstep "$(CURDIR)/bin/lockstep" -flux "$(abspath $(FLUX))" -run '$(value RUN)' -rounds $(ROUNDS) -latency $(LATENCY) -chart "$(CHART)" -profiles "$(PROFILES)"

e2e: override IMAGE = localhost/lockstep:latest
e2e: image ## Run the tests with real pods; needs Linux, and root or E2E_CONTEXT (option: RUN)
	LOCKSTEP_BIN="$(CURDIR)/bin/linux/lockstep" go test -tags=e2e -count=1 -timeout=40m -v -run='$(value RUN)' ./test/e2e

differential: tools ## Compare with the real Flux (needs FLUX=folder and MULTI_TENANCY=clone; option: RUN)
	FLUX_DIR="$(abspath $(FLUX))" MULTI_TENANCY="$(abspath $(MULTI_TENANCY))" go test -tags=differential -count=1 -timeout=20m -v -run='$(value RUN)' ./test/differential

check-page: override RACE = false
check-page: tools test-binary ## Test the page in Chromium; needs chromedriver (option: SCREENSHOTS=folder)
	$(TEST_ENV) go test -tags=browser -count=1 -run=Browser ./test/integration/command -screenshots="$(abspath $(SCREENSHOTS))"

check-install: override PLATFORMS = $(shell go env GOOS)/$(shell go env GOARCH)
check-install: tools dist ## Install from an archive and with go install, and run the main job with each
	test/install.sh

check-openapi: tools test-binary ## Hold the Instaclustr client and simulator to the API's description (needs SPEC=file)
	@test -f "$(SPEC)" || { echo "Set SPEC to the path of Instaclustr's OpenAPI description." >&2; exit 1; }
	INSTACLUSTR_OPENAPI="$(abspath $(SPEC))" $(TEST_ENV) go test -tags=openapi -count=1 -run=OpenAPI ./test/integration/instaclustr

# The linter's cache holds absolute paths. Shared between checkouts, it reports
# findings in files of the other one, past every exclusion.
lint: export GOLANGCI_LINT_CACHE = $(shell go env GOCACHE)-lint/$(firstword $(shell echo "$(CURDIR)" | cksum))
lint: check-generated ## Run the linters, and check that generated files are current
	@go run ./test/cmd/tools golangci-lint
	go vet -tags=e2e,openapi,differential,browser $(PKGS)
	"$(TOOLS)/bin/golangci-lint" run $(PKGS)

generate: ## Regenerate CRDs, deep-copy methods and the reference
	@"$(TOOLS)/bin/controller-gen" --version 2>/dev/null | grep -qF $(CONTROLLER_GEN_VERSION) || \
		GOBIN="$(TOOLS)/bin" go install sigs.k8s.io/controller-tools/cmd/controller-gen@$(CONTROLLER_GEN_VERSION)
	PATH="$(TOOLS)/bin:$$PATH" go generate ./...

# Compares the files before and after, so uncommitted work does not fail it.
checksums = find cmd sync reconcilers kustomize docs -type f -exec cksum {} + | sort -k 3
check-generated:
	@mkdir -p "$(TOOLS)" && $(checksums) >"$(TOOLS)/checksums"
	@$(MAKE) --no-print-directory generate
	@$(checksums) | diff "$(TOOLS)/checksums" - || \
		{ echo "These generated files were out of date and have been rewritten; commit them." >&2; exit 1; }
