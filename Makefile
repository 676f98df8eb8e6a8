VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
DIST      ?= dist

LDFLAGS := -s -w -X main.version=$(VERSION)
RELEASE := CGO_ENABLED=0 GOFLAGS=-trimpath
SHA256  := $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)
EXTRAS  := $(wildcard LICENSE README.md config.example.yaml docs)

.PHONY: build test dist clean

build:
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

test:
	go test ./...

# One archive for each platform, and checksums.txt.
dist:
	mkdir -p '$(DIST)'
	rm -rf '$(DIST)'/ocx-proxy_* '$(DIST)'/checksums.txt
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*}; arch=$${platform#*/}; name=ocx-proxy_$(VERSION)_$${os}_$$arch; \
		$(RELEASE) GOOS=$$os GOARCH=$$arch go build -ldflags '$(LDFLAGS)' -o '$(DIST)'/$$name/ ./cmd/...; \
		cp -R $(EXTRAS) '$(DIST)'/$$name; \
		(cd '$(DIST)'; \
		 if [ $$os = windows ]; then zip -qr $$name.zip $$name; else tar -czf $$name.tar.gz $$name; fi; \
		 rm -r $$name); \
	done
	cd '$(DIST)' && $(SHA256) ocx-proxy_* > checksums.txt

clean:
	rm -rf bin dist
