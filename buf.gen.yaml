version: v2
plugins:
  - local: .tools/protoc-gen-go
    out: .
    opt: module=github.com/aggregator/aggregator
  - local: .tools/protoc-gen-go-grpc
    out: api
    opt: paths=source_relative
  # The JSON routes are the service's business, so they stay out of the public package.
  - local: .tools/protoc-gen-grpc-gateway
    out: internal/server/routes
    opt: [paths=source_relative, standalone=true, generate_unbound_methods=true]
