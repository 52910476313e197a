# Tools that .ci/tools installed are found without further set-up.
export PATH := $(PATH):$(CURDIR)/.tools/bin:/usr/sbin
# As in a release, so that the linters, the tests and the release test compile each package once between them.
export CGO_ENABLED := 0
export GOFLAGS := $(shell go env GOFLAGS) -trimpath

.PHONY: build demo test e2e bench lint clean

build:
	go build -buildvcs=auto -o bin/portctl ./cmd/portctl

demo: build
	@sh docs/demo.sh bin/portctl

# lint runs go vet, and a second run would go through every dependency again.
test:
	go test -count=1 -vet=off ./...

e2e:
	go test -count=1 -vet=off -tags e2e -timeout 12m ./pkg/internal/suites/e2e/... ./pkg/internal/suites/faulttest/...

bench:
	PATH="$(CURDIR)/.tools/bin:$$PATH" BENCH_REPOS="$(abspath $(REPOS))" BENCH_BASELINE="$(abspath $(BASELINE))" \
		go test -count=1 -tags bench -v -timeout 60m ./pkg/internal/suites/bench/

lint:
	go vet -tags e2e,bench,man ./...
	golangci-lint run ./...

clean:
	rm -rf bin dist .build
