version: "2"
linters:
  default: standard
  enable: [errorlint, gocognit, misspell, nolintlint, revive, unconvert]
  settings:
    gocognit:
      min-complexity: 35
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
