version: "2"
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, forbidigo, misspell, nilerr, nolintlint, unconvert, unparam, wastedassign]
  settings:
    misspell:
      ignore-rules: [colour]
    depguard:
      rules:
        sops:
          files: ["!**/internal/secrets/sops/**", "!$test"]
          deny: [{pkg: github.com/getsops/sops, desc: "its errors quote plaintext; go through secrets/sops"}]
        urfave:
          files: ["!**/internal/cli/**"]
          deny: [{pkg: github.com/urfave/cli, desc: "only cli parses arguments"}]
    forbidigo:
      forbid: [{pattern: '^(os\.Exit|log\.Fatal.*)$', msg: "only main exits"}]
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: 'main(_test)?\.go$', linters: [forbidigo]}
formatters:
  enable: [gofmt]
