FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /out/usr/bin/aggregator ./cmd/aggregator \
    && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /out/etc/ssl/certs/ca-certificates.crt \
    && install -d -m 1777 /out/tmp \
    && install -d -o 65532 -g 65532 /out/var/lib/aggregator

FROM scratch
COPY --from=build /out /
USER 65532:65532
WORKDIR /var/lib/aggregator
EXPOSE 7400 7401
ENTRYPOINT ["/usr/bin/aggregator"]
CMD ["serve", "--config", "/etc/aggregator/config.yaml"]
