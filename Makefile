LABELS ?= gate
OUT ?= results
# The shell reads these from its environment, so that any filter or path stays text.
export LABELS OUT

.PHONY: test-cluster test test-broker test-apps setup build lint bench bench-offline bench-clients bench-scenarios profile dist

# `stoat run` does the set-up itself, so that a failure there is written to the summary too.
test-cluster:
	@rm -f "$$OUT/summary.json" "$$OUT/junit.xml" "$$OUT/summary.md" "$$OUT/report.html"
	@$(MAKE) --no-print-directory build
	bin/stoat run --labels "$$LABELS" --out "$$OUT"

test: setup
	go test ./...
	go test -tags docker -count 1 -p 1 -timeout 15m -run Docker ./harness ./harness/cluster ./harness/skeleton ./harness/soak ./cmd/stoat

# The clients, the recorder and the routing model against real nodes, which the tests boot.
test-broker: setup
	go test -tags broker -count 1 -p 1 ./harness/conformance ./harness/interop ./harness/tap/recorder ./harness/topology/crosscheck

# Each careless sample application is caught, and each careful one holds. It needs curl and Docker Compose.
test-apps: setup
	go test -tags docker -count 1 -timeout 15m -run Docker ./harness/app

setup: build
	bin/stoat setup

build:
	go build -o bin/stoat ./cmd/stoat

lint:
	go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0 run ./... ./testdata/apps/go/...
	go run github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
	.ci/lint-clients

# Each figure stands beside its baseline from the same run. docs/speed.md has the targets.
bench: bench-offline bench-clients bench-scenarios

BENCH = go test -p 1 -run '^$$' -timeout 2h

bench-offline:
	$(BENCH) -bench Check -benchtime 1x ./harness/check
	$(BENCH) -bench Growth -benchtime 3x ./harness/report ./harness/lint ./harness/verify

bench-clients: setup
	$(BENCH) -tags broker -bench . -benchtime 3x ./harness/client ./harness/tap/recorder ./harness/interop

bench-scenarios: setup
	OUT="$(abspath $(OUT))" $(BENCH) -tags docker -bench Scenarios -benchtime 1x ./scenarios

# Go optimises cmd/stoat by this profile. Record it again after a change to harness/history or harness/check.
profile:
	$(BENCH) -trimpath -bench RecordedHistories -benchtime 60x -cpuprofile cmd/stoat/default.pgo -o /dev/null ./harness/check

dist:
	goreleaser release --snapshot --clean
