version: v2
modules:
  - path: api
  - path: internal/cluster/wire/proto
lint:
  use: [STANDARD]
breaking:
  use: [FILE]
