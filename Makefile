GOLANGCI_LINT_VERSION := 2.16.0
ACTIONLINT_VERSION    := 1.7.12
GORELEASER_VERSION    := 2.11.2

# A linter must be built with the Go release whose code it checks.
GOLANGCI_LINT ?= bin/.linters/$(GOLANGCI_LINT_VERSION)/golangci-lint
ACTIONLINT    ?= bin/.linters/$(ACTIONLINT_VERSION)/actionlint

# Compiling GoReleaser takes minutes, and conda-forge has the same release.
ifneq ($(shell command -v micromamba),)
GORELEASER ?= bin/.goreleaser/$(GORELEASER_VERSION)/bin/goreleaser
endif
GORELEASER ?= go run github.com/goreleaser/goreleaser/v2@v$(GORELEASER_VERSION)

# Nodes run the binary too, so it must be static.
export CGO_ENABLED := 0
# The linter's cache holds absolute paths: shared with another checkout, it reports that one's files.
export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/.lint-cache

.PHONY: build scenarios sweep scenarios-cgroup-v2 test test-e2e lint linters bench nightly test-browser

build:
	go build -o bin/nodemend ./cmd/nodemend

# For example: make scenarios TAGS=@core FEATURES=features/runtime FLAGS=--prove
scenarios: build
	bin/nodemend run $(if $(TAGS),--tags '$(TAGS)') $(if $(K8S),--kubernetes '$(K8S)') $(FLAGS) $(FEATURES)

# Generated faults, with a new seed. For example: make sweep FLAGS='--seed 7 --broken 60'
sweep: build
	bin/nodemend sweep $(FLAGS)

# kind nodes on cgroup v2, inside a VM, for hosts that have only v1.
scenarios-cgroup-v2:
	go run ./ci/cgroupv2 --tags '@cgroup-v2 or @label:healthy'

# 'make lint' runs go vet.
test:
	go test -vet=off ./...

# The harness's own tests on a real engine. TestScenarios is 'make scenarios' for IDEs.
# One package at a time: the leak test counts every resource in the engine.
test-e2e:
	go test -tags e2e -count 1 -p 1 -timeout 20m -run '^TestLab' ./harness ./scenarios ./scenarios/sweep/mutation

# golangci-lint includes go vet. The macOS build only checks that the code compiles, so it is not optimized.
lint: build linters
	go vet -tags e2e ./...
	GOOS=darwin GOARCH=arm64 go build -gcflags='all=-N -l -dwarf=false' ./...
	$(GOLANGCI_LINT) run
	$(ACTIONLINT)
	bin/nodemend lint features examples

linters: $(filter bin/.linters/%,$(GOLANGCI_LINT) $(ACTIONLINT))

bin/.linters/%/golangci-lint:
	GOBIN='$(CURDIR)/$(@D)' go install -ldflags='-s -w' github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$*

bin/.linters/%/actionlint:
	GOBIN='$(CURDIR)/$(@D)' go install -ldflags='-s -w' github.com/rhysd/actionlint/cmd/actionlint@v$*

# Each benchmark with its baseline. Run it on an idle machine.
bench:
	go test -run '^$$' -bench 'Explain|GrepBaseline' ./fixers/internal/explain
	go run ./ci/bench $(PARTS)

# The whole matrix, as the nightly workflow runs it. For example: make nightly FLAGS='--tags @core'
nightly: build
	go run ./ci/nightly all $(FLAGS)

# The HTML report in headless Chromium, which must be on PATH.
test-browser:
	go test -tags e2e -count 1 -run '^TestBrowser' ./scenarios/report

.PHONY: docs completions dist release test-install

# The fault reference, after a change to a fault or to what reproduces it.
docs:
	go run ./ci/reference

completions: build
	mkdir -p bin/completions
	for shell in bash zsh fish; do bin/nodemend completion $$shell >bin/completions/nodemend.$$shell || exit; done

# Archives, packages and checksums in dist/. Nothing is published.
dist: $(filter bin/.goreleaser/%,$(GORELEASER))
	$(GORELEASER) release --clean --snapshot

# The same for the tag at HEAD, uploaded as a draft. It needs GITHUB_TOKEN.
release: $(filter bin/.goreleaser/%,$(GORELEASER))
	$(GORELEASER) release --clean

bin/.goreleaser/%/bin/goreleaser:
	micromamba create --quiet --yes --prefix '$(CURDIR)/bin/.goreleaser/$*' --override-channels --channel conda-forge \
		goreleaser=$*

# Installs as users do, outside the checkout, and runs a scenario. It needs an engine.
test-install: dist
	ci/try-install.sh
