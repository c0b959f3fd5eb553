# Tools are pinned here, outside go.mod, and are built into .tools on first use.
TOOLS := $(CURDIR)/.tools
golangci-lint_module           := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
buf_module                     := github.com/bufbuild/buf/cmd/buf@v1.75.0
protoc-gen-go_module           := google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12
protoc-gen-go-grpc_module      := google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2
protoc-gen-grpc-gateway_module := github.com/grpc-ecosystem/grpc-gateway/v2/protoc-gen-grpc-gateway@v2.34.0
GENERATORS := .tools/buf .tools/protoc-gen-go .tools/protoc-gen-go-grpc .tools/protoc-gen-grpc-gateway

.PHONY: build demo test race lint generate

build: ## Build bin/aggregator
	CGO_ENABLED=0 go build -trimpath -o bin/aggregator ./cmd/aggregator

demo: build ## Serve prices from simulated exchanges
	bin/aggregator demo

test: ## Run the tests
	go test ./...

race: ## Run the tests under the race detector
	go test -race -timeout 30m ./...

lint: .tools/golangci-lint .tools/buf ## Check the code and the .proto files
	.tools/golangci-lint run
	.tools/buf lint

generate: $(GENERATORS) ## Generate Go from the .proto files
	.tools/buf generate

.tools/%:
	GOBIN=$(TOOLS) go install $($*_module)
