PREFIX ?= /usr/local
TAGS := $(shell cat go.tags)
COMPONENTS := $(notdir $(wildcard cmd/*))
DIST ?= dist
BENCH ?= .
CADDY_PREFIX ?= /opt/caddy
JQ_VERSION := v0.12.20

export CGO_ENABLED := 0
export PATH := $(CURDIR)/.tools/restic/bin:$(PATH):$(CURDIR)/.tools
# The update run builds with the same flags, so both use one build cache.
GOBUILD := -trimpath -buildvcs=false -tags=$(TAGS)

.PHONY: build released demo test test-race test-podman test-deep test-kubernetes test-nix bench lint install dist vendor-hash clean jq restic

build:
	go build $(GOBUILD) -ldflags='-s -w' -o bin/ ./cmd/...

demo: build jq
	examples/demo/demo.sh

# The binaries of the last release, for the tests of an upgrade. A copy without that commit gets none, and those tests skip.
RELEASE := 1bba9b1
RELEASED_COMPONENTS := update-tappaas tappaas-cicd site-manager module-manager container-manager podman-controller addon-manager
released:
	@if [ ! -e .tools/released/$(RELEASE) ] && git cat-file -e $(RELEASE) 2>/dev/null; then \
		rm -rf .tools/released && mkdir -p .tools/released/src && git archive $(RELEASE) | tar -x -C .tools/released/src && \
		go build -C .tools/released/src $(GOBUILD) -ldflags='-s -w' -o ../bin/ $(addprefix ./cmd/,$(RELEASED_COMPONENTS)) && \
		rm -rf .tools/released/src && touch .tools/released/$(RELEASE); \
	fi

# Tests under tests/ run the binaries, which Go's test cache does not know of.
test: build released jq
	go test $(GOBUILD) ./internal/... ./migrations/...
	go test $(GOBUILD) -count=1 -parallel=4 -timeout=20m ./tests/...
	@[ -n "$$TAPPAAS_CORPUS" ] || echo "SKIPPED: the checks against vendors' schemas and real sites' files, since TAPPAAS_CORPUS is not set"

# Runs the unit tests and the stories under the race detector, and reports what they cover together. Needs a C compiler.
RACE := $(CURDIR)/.tools/race
RACE_FLAGS := $(GOBUILD) -race -cover -covermode=atomic -coverpkg=./cmd/...,./internal/...
STORIES := $(addprefix ./tests/,script podman network proxmox identity portal update)
test-race: export CGO_ENABLED := 1
test-race: released jq
	rm -rf $(RACE)/reports $(RACE)/counts && mkdir -p $(RACE)/reports $(RACE)/counts
	go build $(RACE_FLAGS) -ldflags='-s -w' -o $(RACE)/bin/ ./cmd/...
	go test $(RACE_FLAGS) -count=1 $$(go list -tags=$(TAGS) -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' ./internal/...) \
		-args -test.gocoverdir=$(RACE)/counts >$(RACE)/unit.log || { cat $(RACE)/unit.log; false; }
	CGO_ENABLED=0 TEST_BIN=$(RACE)/bin TEST_GOCOVERDIR=$(RACE)/counts TEST_GORACE='log_path=$(RACE)/reports/race atexit_sleep_ms=0' \
		go test $(GOBUILD) -count=1 -parallel=4 -timeout=20m $(STORIES) || touch $(RACE)/failed
	! grep -r . $(RACE)/reports
	! rm $(RACE)/failed 2>/dev/null
	go tool covdata percent -i=$(RACE)/counts | grep internal/
	go tool covdata textfmt -i=$(RACE)/counts -o $(RACE)/coverage.txt && rm -rf $(RACE)/counts
	GOFLAGS=-tags=$(TAGS) go tool cover -func=$(RACE)/coverage.txt >$(RACE)/functions.txt && tail -n 1 $(RACE)/functions.txt

# Needs root. Nothing can be downloaded beside the private Podman, so the tests are compiled first.
# The stories that run on a rootless one too are those that need no cgroups, and no folder of root's.
ROOTLESS_TESTS := TestSnapshot|Guestbook|ShortRoute|Healing|AFailedApply|PortsAndVolumes|Pulls$$|AnAppWaits|AReleaseThatDies|OnARootless|MorningAfter
test-podman: build released jq restic
	go test $(GOBUILD) -c -o .tools/podman.test ./tests/podman
	tests/with-podman .tools/podman.test -test.parallel=4 -test.timeout=15m $(TESTFLAGS)
	TEST_PODMAN_ROOTLESS=1 tests/with-podman .tools/podman.test -test.parallel=4 -test.timeout=8m -test.run='$(ROOTLESS_TESTS)'

# Needs root. The machine is emulated, so it only gets the components that the stories use.
DEEP_COMPONENTS := $(filter backup-manager restic-controller health-manager mothership update-tappaas tappaas-cicd site-manager module-manager container-manager podman-controller proxy-controller portal-executor addon-%,$(COMPONENTS))
test-deep: build restic
	$(call pack,.tools/deep/mothership,$(DEEP_COMPONENTS))
	go test $(GOBUILD) -ldflags='-s -w' -c -o .tools/deep/deep.test ./tests/deep
	[ -x $(CADDY_PREFIX)/bin/caddy ] || micromamba create -y -q -p $(CADDY_PREFIX) -c conda-forge caddy=2.11
	cp tests/deep/debian.sh .tools/restic/bin/restic $(CADDY_PREFIX)/bin/caddy .tools/deep
	tests/with-systemd .tools/deep './debian.sh -test.timeout=19m $(TESTFLAGS)'

# Needs root. The nodes are emulated machines. With KUBE_NODES=0, only the stories that need no pod run.
KUBE_NODES ?= 2
test-kubernetes: build restic
	tests/with-podman true
	go test $(GOBUILD) -c -o .tools/kubernetes.test ./tests/kubernetes
	KUBE_NODES=$(KUBE_NODES) tests/with-kubernetes tests/with-podman --inside .tools/kubernetes.test -test.parallel=2 -test.timeout=30m $(TESTFLAGS)

# Needs Nix, but not nixpkgs.
test-nix: build
	git ls-files -z '*.nix' | xargs -0 nix-instantiate --store dummy:// --parse >/dev/null
	statix check .
	TAPPAAS_TEST_NIX=1 go test $(GOBUILD) -count=1 -v -run=TestNix ./tests/packaging

# Debian's restic is too old. rclone is the tests' S3 and REST server.
restic:
	[ -x .tools/restic/bin/rclone ] || micromamba create -y -q -p $(CURDIR)/.tools/restic -c conda-forge restic=0.18 rclone

bench: build jq restic
	go test $(GOBUILD) -run='^$$' -bench='$(BENCH)' -benchtime=1x -timeout=60m ./tests/bench
	go test $(GOBUILD) -c -o .tools/podman.test ./tests/podman
	tests/with-podman .tools/podman.test -test.run='^$$' -test.bench='$(BENCH)' -test.benchtime=1x -test.timeout=60m
	[ -x .tools/helm/bin/helm ] || micromamba create -y -q -p $(CURDIR)/.tools/helm -c conda-forge kubernetes-helm
	go test $(GOBUILD) -c -o .tools/kubernetes.test ./tests/kubernetes
	PATH=$$PATH:$(CURDIR)/.tools/helm/bin KUBE_NODES=0 tests/with-kubernetes .tools/kubernetes.test -test.run='^$$' -test.bench='$(BENCH)' -test.benchtime=1x

# The linter's cache keeps paths, so with a shared one a second checkout would miss the exclusions that go by path.
# The rules in .golangci.new.yml bind the lines that are new or changed since that file was added.
LINT := GOFLAGS=-trimpath GOLANGCI_LINT_CACHE=$(CURDIR)/.tools/lint-cache golangci-lint run --build-tags=$(TAGS)
LINT_SINCE ?= $(shell git log --diff-filter=A --format=%H -- .golangci.new.yml | tail -n 1)
lint:
	go vet $(GOBUILD) ./...
	$(LINT) ./...
	$(LINT) --config=.golangci.new.yml --new-from-rev=$(LINT_SINCE) ./...
	git ls-files -z '*.sh' .ci/run 'tests/with-*' | xargs -0 shellcheck
	git ls-files -z '*tsconfig.json' | xargs -0 -r -n 1 tsc --allowJs --checkJs --noEmit --project

install: build
	PREFIX='$(PREFIX)' DESTDIR='$(DESTDIR)' modules/host/install.sh $(COMPONENTS)

# pack DIR COMPONENTS lays out what an archive holds.
define pack
rm -rf $(1) && mkdir -p $(1)/bin $(1)/migrations
cp $(addprefix bin/,$(2)) $(1)/bin && cp migrations/*.sh $(1)/migrations && cp -R README.md docs modules modules/host/install.sh $(1)
endef

dist: build
	$(call pack,$(DIST)/mothership,$(COMPONENTS))
	tar -C $(DIST) -cf - mothership | gzip -1 >$(DIST)/mothership-linux-$(shell go env GOARCH).tar.gz
	rm -rf $(DIST)/mothership

# Run this after a change of go.mod, or of the packages that the code imports.
vendor-hash:
	go test $(GOBUILD) -count=1 -run=TestVendorHash ./tests/packaging -rewrite

clean:
	rm -rf bin dist .tools

# Migrations need jq. A machine without it gets gojq, which Go can build.
jq:
	@command -v jq >/dev/null || { GOBIN=$(CURDIR)/.tools go install github.com/itchyny/gojq/cmd/gojq@$(JQ_VERSION) && ln -s gojq .tools/jq; }
