# A static image of whitewater and wwctl, with no shell, that does not run as root.
#
#   docker build -t whitewater .                                        from source
#   docker build -t whitewater -f Dockerfile --target prebuilt DIR      from Linux binaries in DIR

ARG GO_IMAGE=golang:1.26

FROM scratch AS empty
WORKDIR /data

FROM scratch AS base
# A new volume takes its owner from the directory that it covers.
COPY --from=empty --chown=65532:65532 /data /data
USER 65532:65532
ENV PATH=/usr/local/bin WHITEWATER_DATA_DIR=/data WHITEWATER_HEALTH_ADDR=:7080
HEALTHCHECK --interval=5s --timeout=5s --start-period=1m CMD ["whitewater", "probe"]
ENTRYPOINT ["whitewater"]

FROM base AS prebuilt
COPY . /usr/local/bin/

FROM ${GO_IMAGE} AS build
WORKDIR /src
ENV CGO_ENABLED=0 GOWORK=off
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN go build -trimpath -ldflags "-s -w -X github.com/whitewater-go/whitewater/internal/process/version.release=${VERSION}" \
    -o /out/ ./cmd/whitewater ./cmd/wwctl

FROM base
# For wwctl, to reach gateways that serve HTTPS.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/ /usr/local/bin/
