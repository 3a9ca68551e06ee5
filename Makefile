VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
FLAGS   := -trimpath -ldflags '-s -w -X main.version=$(VERSION)'
BIN     := bin/agentchat
DOGFOOD := $(BIN) --trace --mcp "$(BIN) serve-mcp"
# What the local model needs. ARGS comes later on the line, and so overrides it.
LOCAL   := --constrained-calls --temperature 0 --max-tokens 1024

.PHONY: build run install dist test cover lint vet fuzz soak smoke smoke-local eval conformance interop wine bench bench-serve clean

build: ## bin/agentchat
	CGO_ENABLED=0 go build $(FLAGS) -o $(BIN) ./cmd/agentchat

run: build ## chat, with the demo tools served over MCP; sets up a local model if none is configured
	@$(BIN) configured; case $$? in \
		0) exec $(DOGFOOD) $(ARGS);; \
		1) exec scripts/local-model.sh $(DOGFOOD) $(LOCAL) $(ARGS);; \
		*) exit 2;; esac

install: ## into GOBIN, or ~/go/bin
	CGO_ENABLED=0 go install $(FLAGS) ./cmd/agentchat

dist: build ## archives and checksums for every platform, in dist/
	go run ./scripts/dist $(VERSION) $(BIN)

# The race detector needs a C compiler; without one the tests run all the same.
# Property tests are seeded; RAPID_SEED=0 draws a new seed.
test: ## every test; needs only Go, and no network
	RAPID_SEED=$${RAPID_SEED:-1} go test $(if $(filter 1,$(shell go env CGO_ENABLED)),-race) ./...

# The programs that tests start write their counts to GOCOVERDIR, which go test sets and then reads.
cover: ## the share of statements that the tests run; the profile is bin/cover.out
	@mkdir -p bin
	RAPID_SEED=$${RAPID_SEED:-1} go test -coverpkg=./cmd/...,./internal/... -coverprofile=bin/cover.out ./cmd/... ./internal/... \
		>bin/cover.log || { cat bin/cover.log; exit 1; }
	@go tool cover -func=bin/cover.out | tail -n 1

# The linter's cache holds the paths of the checkout that filled it. Shared with one that is gone, it reports excused lines.
lint: vet
	GOLANGCI_LINT_CACHE="$(CURDIR)/.cache/lint" golangci-lint run

vet:
	for os in linux darwin windows; do GOOS=$$os go vet ./... || exit 1; done

fuzz: ## each fuzz target for FUZZTIME
	@grep -ro --include='*_test.go' '^func Fuzz[A-Za-z]*' cmd internal | while IFS=: read -r file name; do \
		go test "./$$(dirname "$$file")" -run '^$$' -fuzz "^$${name#func }\$$" -fuzztime $(or $(FUZZTIME),30s) || exit 1; done

soak: ## 10,000 turns under failures, and 200 kills
	SOAK=full go test ./internal/agent ./cmd/agentchat -run 'TestSoak|TestKills' -v -count 1 -timeout 30m

smoke: build ## the dogfood question against the configured endpoint
	@scripts/smoke.sh $(BIN)

smoke-local: build ## the same on the local model
	@scripts/local-model.sh scripts/smoke.sh $(BIN) $(LOCAL)

eval: build ## everyday jobs on the local model; JOBS=aside or first for another set; needs Node, Python and git
	@go build -o bin/eval ./scripts/eval
	@examples/everyday/with-servers.sh scripts/local-model.sh \
		bin/eval run $(or $(JOBS),dev) $(or $(OUT),.cache/eval/$(or $(JOBS),dev)-$(shell date +%Y%m%d-%H%M%S)) \
		$(BIN) --max-steps 8 $(LOCAL) $(ARGS)

conformance: ## the official MCP client suite; needs Node 22
	scripts/conformance.sh

interop: build ## against other SDKs' servers and clients; needs Node 22 and uv
	scripts/interop/client.sh $(BIN)
	scripts/interop/serve.sh $(BIN)
	scripts/interop/gateway.sh $(BIN)
	scripts/interop/required.sh $(BIN)

wine: ## the Windows build under wine
	scripts/wine.sh

bench: build
	go run ./scripts/bench $(ARGS) $(BIN)

bench-serve: build
	go run ./scripts/bench-serve $(ARGS) $(BIN)

clean:
	rm -rf bin dist
