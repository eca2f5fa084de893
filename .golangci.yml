version: "2"

run:
  build-tags: [interop]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - makezero
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    # Imports point down only:
    #   cmd > loadtest > internal/node > serving > ingest > segments > coord > cubing > internal/...
    # Tests, and helper packages whose names end in "test", may import upwards.
    depguard:
      rules:
        loadtest:
          files: ["${base-path}/loadtest/**", "!$test"]
          deny:
            - {pkg: livecube/cmd, desc: imports point down only}
        node:
          files: ["${base-path}/internal/node/**", "!$test", "!**/*test/*.go"]
          deny:
            - {pkg: livecube/cmd, desc: imports point down only}
            - {pkg: livecube/loadtest, desc: imports point down only}
        serving:
          files: ["${base-path}/serving/**", "!$test", "!**/*test/*.go"]
          deny:
            - {pkg: livecube/cmd, desc: imports point down only}
            - {pkg: livecube/loadtest, desc: imports point down only}
            - {pkg: livecube/internal/node, desc: imports point down only}
        ingest:
          files: ["${base-path}/ingest/**", "!$test", "!**/*test/*.go"]
          deny:
            - {pkg: livecube/cmd, desc: imports point down only}
            - {pkg: livecube/loadtest, desc: imports point down only}
            - {pkg: livecube/internal/node, desc: imports point down only}
            - {pkg: livecube/serving, desc: imports point down only}
        segments:
          files: ["${base-path}/segments/**", "!$test", "!**/*test/*.go"]
          deny:
            - {pkg: livecube/cmd, desc: imports point down only}
            - {pkg: livecube/loadtest, desc: imports point down only}
            - {pkg: livecube/internal/node, desc: imports point down only}
            - {pkg: livecube/serving, desc: imports point down only}
            - {pkg: livecube/ingest, desc: imports point down only}
        coord:
          files: ["${base-path}/coord/**", "!$test", "!**/*test/*.go"]
          deny:
            - {pkg: livecube/cmd, desc: imports point down only}
            - {pkg: livecube/loadtest, desc: imports point down only}
            - {pkg: livecube/internal/node, desc: imports point down only}
            - {pkg: livecube/serving, desc: imports point down only}
            - {pkg: livecube/ingest, desc: imports point down only}
            - {pkg: livecube/segments, desc: imports point down only}
        cubing:
          files: ["${base-path}/cubing/**", "!$test", "!**/*test/*.go"]
          deny:
            - {pkg: livecube/cmd, desc: imports point down only}
            - {pkg: livecube/loadtest, desc: imports point down only}
            - {pkg: livecube/internal/node, desc: imports point down only}
            - {pkg: livecube/serving, desc: imports point down only}
            - {pkg: livecube/ingest, desc: imports point down only}
            - {pkg: livecube/segments, desc: imports point down only}
            - {pkg: livecube/coord, desc: imports point down only}
        leaves:
          files: ["${base-path}/internal/**", "!${base-path}/internal/node/**", "!$test", "!**/*test/*.go"]
          deny:
            - {pkg: livecube/cmd, desc: imports point down only}
            - {pkg: livecube/loadtest, desc: imports point down only}
            - {pkg: livecube/internal/node, desc: imports point down only}
            - {pkg: livecube/serving, desc: imports point down only}
            - {pkg: livecube/ingest, desc: imports point down only}
            - {pkg: livecube/segments, desc: imports point down only}
            - {pkg: livecube/coord, desc: imports point down only}
            - {pkg: livecube/cubing, desc: imports point down only}
        cubing-does-no-io:
          files: ["${base-path}/cubing/**", "!$test", "!**/*test/*.go"]
          deny:
            - {pkg: os, desc: cubing does no I/O}
            - {pkg: net, desc: cubing does no I/O}
            - {pkg: syscall, desc: cubing does no I/O}
            - {pkg: log, desc: cubing does no I/O}
            - {pkg: io/fs, desc: cubing does no I/O}
            - {pkg: io/ioutil, desc: cubing does no I/O}
            - {pkg: path/filepath, desc: cubing does no I/O}
            - {pkg: database/sql, desc: cubing does no I/O}
            - {pkg: livecube/internal/objstore, desc: cubing does no I/O}
        sql-grammar:
          files:
            - $all
            - "!${base-path}/cubing/expr/**"
            - "!${base-path}/cubing/measure/**"
            - "!${base-path}/cubing/model/**"
            - "!${base-path}/serving/sql/**"
          deny:
            - {pkg: github.com/sqlc-dev/oliphant, desc: only the binders see the parser's tree}
    gocritic:
      disabled-checks: [ifElseChain, singleCaseSwitch]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB,*testing.B"}]
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: exported
          arguments: [disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-naming
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [livecube]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
