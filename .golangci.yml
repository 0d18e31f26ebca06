version: "2"
run:
  build-tags: [browser]
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nilerr
    - noctx
    - revive
    - unconvert
    - unparam
  exclusions:
    presets:
      - std-error-handling # closing what was only read, and printing
    rules:
      # A test server cannot act on a client that has gone.
      - path: _test\.go
        linters: [errcheck]
        text: io\.(WriteString|Copy)
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
