version: "2"

run:
  build-tags: [adoption, chaos, record]

linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, misspell, nolintlint, unconvert, unparam, usestdlibvars]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    staticcheck:
      checks: [all, -ST1005] # errors start with the names Redis and RabbitMQ
  exclusions:
    generated: strict

formatters:
  enable: [gofmt]
