export CGO_ENABLED := 0
export PATH := $(CURDIR)/.cache/bin:$(PATH)

MODULES := . e2e tools/apidiff
# Builds a tool if its module file changed, and links it into .cache/bin.
TOOL := go run ./e2e/cmd/tool
# Each end-to-end test runs a control plane of its own.
PARALLEL ?= 4
FIRST ?= 1
SEEDS ?= 50
FLEET ?= e2e/fleet/testdata/stragglers.json
# The image's tag, and the chart's version.
VERSION ?= 0.0.0-dev
IMAGE_PLATFORMS ?= linux/$(shell go env GOARCH)
DIST_PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

.PHONY: help build image dist generate lint apidiff tools test test-upgrade test-race test-programs test-hosts test-hosts-extra test-hosts-path chaos demo fleet bench bench-scale

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-17s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build the CLI and the four services into bin/
	go build -o bin/ ./cmd/noderoll...

image: ## Build the image into dist/image, or push it to the repository IMAGE
	go run ./e2e/cmd/release -version '$(VERSION)' -platforms '$(IMAGE_PLATFORMS)' -push '$(IMAGE)' image

dist: ## Build the CLI archives and the packaged chart into dist/
	go run ./e2e/cmd/release -version '$(VERSION)' -platforms '$(DIST_PLATFORMS)' dist

generate: ## Regenerate CRDs, deep copies and schemas
	$(TOOL) controller-gen
	go generate ./...

lint: apidiff ## Run the linters, and check that module files and generated files are current
	tools/check-scripts
	$(TOOL) controller-gen golangci-lint regal
	@# By its path, because make may look a plain command up in the PATH that it was started with.
	.cache/bin/regal lint policies examples/policies
	@# GOWORK=off, because a workspace hides a missing requirement.
	set -e; for module in $(MODULES); do ( \
		cd $$module; export GOWORK=off; \
		go mod tidy -diff; \
		go build -o /dev/null ./...; \
		go vet -tags hosts,programs,upgrade ./...; \
		golangci-lint run ./... \
	); done
	tools/check-generated

apidiff: ## Check that the exported Go packages are compatible with the first release's
	release=$$($(TOOL) baseline-source) && GOWORK=off go run -C tools/apidiff . "$$release" '$(CURDIR)'

tools: ## Build or fetch what the tests run, into .cache/bin
	$(TOOL) etcd kwok nats-server helm kubernetes

test: tools ## Run every test that needs only Go and make, the end-to-end ones included
	go test ./...
	GOWORK=off go test -C tools/apidiff ./...
	@# -count=1, because Go's test cache cannot see the binaries these tests run.
	go test -count=1 -p 1 -parallel $(PARALLEL) -timeout 45m ./e2e/...

test-upgrade: tools ## Finish with today's code the rollouts that the first release began; needs the git history
	$(TOOL) baseline
	go test -tags upgrade -count=1 -parallel $(PARALLEL) -run '^TestUpgradeOf' ./e2e/

test-race: tools ## The same under the race detector, noderoll's own processes included; needs a C compiler
	CGO_ENABLED=1 go test -race ./...
	CGO_ENABLED=1 go test -race -count=1 -p 1 -parallel $(PARALLEL) -timeout 90m ./e2e/...

test-programs: ## Test against the real Prometheus, Alertmanager, Helm 3, Ansible and Chromium
	go test -tags programs -count=1 -p 1 -parallel $(PARALLEL) -run '^TestPrograms' ./e2e/ ./cli/internal/timeline

test-hosts: ## Upgrade and reboot a real kubeadm cluster in namespaces; needs root
	@# Fetched first, because the tests have no way out to the network.
	$(TOOL) helm nats-server
	go test -tags hosts -count=1 -v -timeout 40m ./e2e/hosts

test-hosts-extra: ## Every scenario on real hosts, also from apt and dnf, with three control planes and under power cuts
	$(TOOL) etcdutl helm nats-server
	go test -tags hosts -count=1 -v -timeout 60m ./e2e/hosts -suite whole
	go test -tags hosts -count=1 -v -timeout 60m ./e2e/hosts -suite packages
	go test -tags hosts -count=1 -v -timeout 60m ./e2e/hosts -suite faults

test-hosts-path: ## Take real hosts across three minor versions in one request; needs root
	go test -tags hosts -count=1 -v -timeout 45m ./e2e/hosts -suite path

chaos: tools ## Inject faults into real processes, for SEEDS seeds from FIRST
	go test -count=1 -v -parallel $(PARALLEL) -timeout 0 -run '^TestChaos$$' ./e2e/ -chaos.first $(FIRST) -chaos.seeds $(SEEDS)

demo: ## Upgrade a simulated cluster in view; KEEP=1 leaves it up until Ctrl-C
	@go build -o .cache/bin/demo ./e2e/cmd/demo
	@.cache/bin/demo $(if $(filter-out 0,$(KEEP)),-keep)

fleet: ## Time the upgrade of the fleet file FLEET, under the guarantee checkers
	@go run ./e2e/cmd/fleet $(FLEET)

bench: ## Time noderoll beside kubectl drain on the benchmark fleets, three times each; takes hours
	@go run ./e2e/cmd/bench $(BENCH_FLAGS)

bench-scale: ## Measure a decision over 5,000 nodes, and a rollout of 1,000
	go test -run '^$$' -bench . ./services/planner/schedule ./internal/cluster/ledger
	@go run ./e2e/cmd/bench -scale
