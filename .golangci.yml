version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, durationcheck, errorlint, gocognit, gocritic, intrange, misspell,
           modernize, nilerr, nolintlint, revive, unconvert, unparam, usetesting]
  settings:
    gocognit:
      min-complexity: 30
    misspell:
      ignore-rules: [mitre]
  exclusions:
    presets: [std-error-handling]
    rules: # A state's error is its comment, which is a sentence.
      - path: states/(cmd|environ|gem|git|grains|http|module|npm|pip|saltutil|test|virtualenv)state/
        text: ST1005|error-strings
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
