# The release gate on GitLab, in two shards. Copy it to .gitlab-ci.yml. The runner must allow privileged services.
stages: [build, run, verdict]

variables:
  STOAT_IMAGES: registry # no stand-ins

build:
  stage: build
  image: golang:1.27
  script:
    # Pin a release here. For a module that `stoat init` wrote, use: go build -o bin/stoat .
    - CGO_ENABLED=0 GOBIN="$PWD/bin" go install github.com/stoat-harness/stoat/cmd/stoat@latest
  artifacts:
    paths: [bin/stoat]

run:
  stage: run
  image: node:26-bookworm
  parallel: 2
  services:
    - name: docker:dind
      alias: docker
  variables:
    DOCKER_HOST: tcp://docker:2376
    DOCKER_TLS_CERTDIR: /certs
    DOCKER_TLS_VERIFY: "1"
    DOCKER_CERT_PATH: /certs/client
  script:
    - apt-get update && apt-get install -y python3-venv
    - bin/stoat run --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --out "shards/$CI_NODE_INDEX"
  artifacts:
    when: always
    paths: [shards/]

verdict:
  stage: verdict
  image: debian:bookworm-slim
  when: always
  script:
    - bin/stoat report shards/* --out results
  artifacts:
    when: always
    paths: [results/]
    reports:
      junit: results/junit.xml
