version: "2"
run:
  build-tags: [broker, browser, docker]
linters:
  default: standard
  enable: [bodyclose, errorlint, ginkgolinter, misspell, nilerr, revive, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]
  settings:
    revive:
      enable-default-rules: true
      rules:
        - name: context-as-argument # a method expression puts the receiver first
          disabled: true
        - name: dot-imports
          disabled: true
    staticcheck:
      dot-import-whitelist:
        - github.com/onsi/ginkgo/v2
        - github.com/onsi/gomega
        - github.com/stoat-harness/stoat/harness
formatters:
  enable: [gofmt]
