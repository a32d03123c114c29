# `make dist` builds the archives. Each holds one binary, which needs no checkout.
version: 2
project_name: stoat
builds:
  - main: ./cmd/stoat
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/stoat-harness/stoat/harness/cli.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
archives:
  - formats: [tar.gz]
    files: [LICENSE, README*, CHANGELOG*, docs/*]
checksum:
  name_template: checksums.txt
changelog:
  disable: true # CHANGELOG.md has it
