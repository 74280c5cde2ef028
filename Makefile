GOLANGCI_LINT := bin/golangci-lint-v2.15.0
COMPOSE_VERSION := v5.6.0
COMPOSE_DIR := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/whitewater/compose-$(COMPOSE_VERSION)
PACKAGES := ./... ./bench/...
CONCURRENT := ./pkg/client ./internal/transport/... ./internal/remote/... ./internal/disk/... \
  ./internal/process/... ./services/gateway/internal/core/... ./services/index/internal/host ./services/storage/internal/host \
  ./services/pipes/internal/runner ./internal/files/importer ./internal/postgres

VERSION ?= $(shell git describe --tags --always --dirty)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
# An archive holds the source too, from which its Compose files build the image.
SHIPPED := '*.md' 'LICENSE*' docs examples .dockerignore compose.yml deploy go.mod go.sum cmd internal pkg services \
  ':!*_test.go' ':!*/testdata/*' ':!deploy/k8s/check'
NAMED = -X github.com/whitewater-go/whitewater/internal/process/version.release=$(VERSION)

# Binaries are static, so the tests and the image share one build cache.
export CGO_ENABLED := 0

.PHONY: build dev test compose containers race race-integration race-packages lint bench ci docs image dist manifests

build:
	go build -ldflags '$(NAMED)' -o bin/ ./cmd/...

dev:
	go run ./cmd/whitewater dev

test:
	go test ./...

# Builds Compose, once for all checkouts, on a machine with an engine but no `docker compose`.
compose:
	@if docker info >/dev/null 2>&1 && ! docker compose version >/dev/null 2>&1; then $(MAKE) -s $(COMPOSE_DIR)/docker-compose; fi

containers: compose
	PATH="$(COMPOSE_DIR):$$PATH" go test -count=1 -v -timeout=20m ./tests/containers -alone

# -short leaves out other processes, of which the detector sees nothing. The
# tests that are skipped are about size, and take it minutes.
#
# The integration tests share two Riverbeds, which go on running every test's Pipes and Indexes. Under the detector
# that soon takes two cores, so the tests run a share at a time, each in a new process. RACE_RUN is how many of them.
RACE_SHARES := 8
RACE_RUN ?= $(RACE_SHARES)
race:
	CGO_ENABLED=1 go test -race -short $(CONCURRENT)
	$(MAKE) race-integration

race-integration:
	CGO_ENABLED=1 go test -race -c -o bin/integration.test ./tests/integration
	set -e; cd tests/integration; tests=../../bin/integration.test; \
	for share in $$(seq $(RACE_RUN)); do \
	  names=$$($$tests -test.list '^Test' | awk "NR % $(RACE_SHARES) == $$share - 1" | paste -s -d '|' -); \
	  $$tests -test.short -test.parallel 2 -test.timeout 20m -test.run "^($$names)$$" \
	    -test.skip 'TestTheLargest|TestAChangeIsSeen'; \
	done

# Only compiles what race needs, into the build cache.
race-packages:
	CGO_ENABLED=1 go list -race -test -deps -export $(CONCURRENT) ./tests/integration >/dev/null

lint: $(GOLANGCI_LINT)
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "run gofmt -w on: $$unformatted"; exit 1; }
	GOWORK=off go list -deps ./cmd/... >/dev/null # the image is built without the workspace and its checksums
	go vet $(PACKAGES)
	$(GOLANGCI_LINT) run $(PACKAGES)

bench:
	go run ./bench

docs:
	go test ./cmd/whitewater -run TestTheManualListsEverySetting -update

# The image, from binaries built here: it needs no registry.
image:
	GOOS=linux go build -ldflags '$(NAMED)' -o bin/image/ ./cmd/whitewater ./cmd/wwctl
	docker build -t whitewater:dev -f Dockerfile --target prebuilt bin/image

manifests:
	cd deploy/k8s/check && GOWORK=off go test -count=1 .

dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
	  os=$${platform%/*}; arch=$${platform#*/}; name=whitewater-$(VERSION)-$$os-$$arch; \
	  GOOS=$$os GOARCH=$$arch go build -trimpath -ldflags '-s -w $(NAMED)' -o dist/$$name/ ./cmd/...; \
	  git ls-files $(SHIPPED) | tar -cf - -T - | tar -xf - -C dist/$$name; \
	  sed 's/^ARG VERSION$$/&=$(VERSION)/' Dockerfile > dist/$$name/Dockerfile; \
	  if [ $$os = windows ]; then (cd dist && zip -qr $$name.zip $$name); else tar -czf dist/$$name.tar.gz -C dist $$name; fi; \
	  rm -r dist/$$name; \
	done
	cd dist && shasum -a 256 whitewater-* > SHA256SUMS

ci:
	bash .ci/run

$(GOLANGCI_LINT):
	GOWORK=off GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
	mv bin/golangci-lint $@

# `go install` refuses Compose's module, so it is built as a dependency of an empty one. It only waits for the engine,
# so optimising it would be time lost.
$(COMPOSE_DIR)/docker-compose:
	rm -rf $(@D) && mkdir -p $(@D)
	cd $(@D) && export GOWORK=off && go mod init compose && go get github.com/docker/compose/v5/cmd@$(COMPOSE_VERSION) && \
	  go build -gcflags 'all=-N -l -dwarf=false' \
	    -ldflags '-s -w -X github.com/docker/compose/v5/internal.Version=$(COMPOSE_VERSION)' -o $@ github.com/docker/compose/v5/cmd
