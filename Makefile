PREFIX ?= /usr/local
TAGS := $(shell cat go.tags)
COMPONENTS := $(notdir $(wildcard cmd/*))
BENCH ?= .
JQ_VERSION := v0.12.20

export CGO_ENABLED := 0
export PATH := $(PATH):$(CURDIR)/.tools
# The update run builds with the same flags, so both use one build cache.
GOBUILD := -trimpath -buildvcs=false -tags=$(TAGS)

.PHONY: build demo test test-podman bench lint install clean jq

build:
	go build $(GOBUILD) -ldflags='-s -w' -o bin/ ./cmd/...

demo: build jq
	examples/demo/demo.sh

# Tests under tests/ run the binaries, which Go's test cache does not know of.
test: build jq
	go test $(GOBUILD) ./internal/... ./migrations/...
	go test $(GOBUILD) -count=1 -parallel=4 ./tests/...

# Needs root. Nothing can be downloaded beside the private Podman, so the tests are compiled first.
test-podman: build jq
	go test $(GOBUILD) -c -o .tools/podman.test ./tests/podman
	tests/with-podman .tools/podman.test -test.parallel=4 -test.timeout=15m $(TESTFLAGS)

bench: build jq
	go test $(GOBUILD) -run='^$$' -bench='$(BENCH)' -benchtime=1x -timeout=60m ./tests/bench
	go test $(GOBUILD) -c -o .tools/podman.test ./tests/podman
	tests/with-podman .tools/podman.test -test.run='^$$' -test.bench='$(BENCH)' -test.benchtime=1x -test.timeout=60m

lint:
	go vet $(GOBUILD) ./...
	GOFLAGS=-trimpath golangci-lint run --build-tags=$(TAGS) ./...
	git ls-files -z '*.sh' .ci/run 'tests/with-*' | xargs -0 shellcheck
	git ls-files -z '*tsconfig.json' | xargs -0 -r -n 1 tsc --allowJs --checkJs --noEmit --project

install: build
	install -D -t $(DESTDIR)$(PREFIX)/bin $(addprefix bin/,$(COMPONENTS))
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/mothership/migrations migrations/*.sh
	install -d $(DESTDIR)$(PREFIX)/share/bash-completion/completions
	for name in $(COMPONENTS); do bin/$$name completion bash >$(DESTDIR)$(PREFIX)/share/bash-completion/completions/$$name; done

clean:
	rm -rf bin dist .tools

# Migrations need jq. A machine without it gets gojq, which Go can build.
jq:
	@command -v jq >/dev/null || { GOBIN=$(CURDIR)/.tools go install github.com/itchyny/gojq/cmd/gojq@$(JQ_VERSION) && ln -s gojq .tools/jq; }
