VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)

.PHONY: run test chaos bench build servers dist adoption

# Serve on a private RabbitMQ and Redis, whose data is kept in .redial.
run: servers build
	@exec bin/redial dev --data .redial

# Most packages' tests wait for their servers, so more run at once than there are cores, and the longest begin first.
# The end-to-end tests run the binary as users get it. With E2E='-race -parallel 3', as in CI, it has the race detector too.
PACKAGES ?= ./tiers ./notifier/internal/deliverer ./store ./...
test: servers
	@internal/localstack/install.sh gcc openssl curl chromium nginx postgresql
	go test -race -count=1 -p 4 $(PACKAGES)
	go test -C internal/e2e -count=1 -timeout 20m $(E2E) ./...

# The slow faults, the clusters and the soak. CHAOS='-run Soak -soak 1000000' runs only a soak, of a million notifications.
chaos: servers
	@internal/localstack/install.sh openssl faketime postgresql
	go test -C internal/e2e -tags chaos -count=1 -timeout 2h -v ./chaos $(CHAOS)

bench: servers build
	@internal/localstack/install.sh postgresql
	go build -C internal/e2e -o ../../bin/bench ./bench
	bin/bench $(BENCH)

build:
	CGO_ENABLED=0 go build -trimpath -ldflags "-X main.version=$(VERSION)" -o bin/redial ./cmd/redial

servers:
	@internal/localstack/install.sh rabbitmq-server redis-server

# Archives, Debian packages and checksums, in dist.
dist:
	deploy/package/dist.sh $(VERSION)

# Tries the packages, deploy, docs/examples and real merchants' servers. It needs the Debian packages in .ci/packages.txt.
adoption: servers dist
	go test -C internal/e2e -tags adoption -count=1 -timeout 20m ./adoption
