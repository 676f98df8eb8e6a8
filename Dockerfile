FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/bin/ ./cmd/ocx \
 && mkdir -p /out/root && mkdir -m 700 /out/root/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/bin/ocx /usr/local/bin/ocx
COPY --from=build --chown=65532:65532 /out/root/ /
USER 65532:65532
ENV OCX_HOME=/data CODEX_HOME=/data/codex
VOLUME /data
EXPOSE 10110
ENTRYPOINT ["ocx"]
CMD ["serve"]
