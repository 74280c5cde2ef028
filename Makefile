GOLANGCI_LINT := bin/golangci-lint-v2.15.0
PACKAGES := ./... ./bench/...

.PHONY: build dev test race lint bench ci

build:
	go build -o bin/ ./cmd/...

dev:
	go run ./cmd/whitewater dev

test:
	go test ./...

# The simulation and the mutants run on one goroutine, so -short leaves them out.
race:
	go test -race -short ./...

lint: $(GOLANGCI_LINT)
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "run gofmt -w on: $$unformatted"; exit 1; }
	go vet $(PACKAGES)
	$(GOLANGCI_LINT) run $(PACKAGES)

bench:
	go run ./bench

ci:
	bash .ci/run

$(GOLANGCI_LINT):
	GOWORK=off GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
	mv bin/golangci-lint $@
