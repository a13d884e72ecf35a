# Rules for new and changed code only. `make lint` applies them to the lines that changed since this file was added.
version: "2"

run:
  timeout: 15m
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: none
  enable: [gocognit, lll, nestif]
  settings:
    lll: {line-length: 160, tab-width: 2}
    gocognit: {min-complexity: 20}
    nestif: {min-complexity: 4}
