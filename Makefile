LABELS ?= gate
OUT ?= results
# The shell reads these from its environment, so that any filter or path stays text.
export LABELS OUT

.PHONY: test-cluster test setup build lint bench dist

# `stoat run` does the set-up itself, so that a failure there is written to the summary too.
test-cluster:
	@rm -f "$$OUT/summary.json" "$$OUT/junit.xml" "$$OUT/summary.md" "$$OUT/report.html"
	@$(MAKE) --no-print-directory build
	bin/stoat run --labels "$$LABELS" --out "$$OUT"

test: setup
	go test ./...
	go test -tags docker -count 1 -p 1 -timeout 15m -run Docker ./harness ./harness/cluster ./harness/skeleton ./cmd/stoat

setup: build
	bin/stoat setup

build:
	go build -o bin/stoat ./cmd/stoat

lint:
	go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0 run
	go run github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
	.ci/lint-clients

bench: setup
	go test -run '^$$' -bench Check -benchtime 1x ./harness/check
	cd scenarios && OUT="$(abspath $(OUT))" go test -tags docker -run '^$$' -bench Scenarios -benchtime 1x -timeout 2h

dist:
	goreleaser release --snapshot --clean
