version: "2"
run:
  timeout: 30m
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, lll, misspell, nilerr, nolintlint, revive, unconvert, unparam, usetesting]
  settings:
    lll:
      line-length: 120
      tab-width: 4
    gocritic:
      enabled-checks: [ruleguard]
      settings:
        ruleguard:
          rules: "${base-path}/scripts/lintrules.go"
          failOn: all
    depguard:
      rules:
        temporal-is-a-thin-shell:
          files: ["**/tools/**", "**/memory/**", "**/validator/**", "**/config/**", "**/internal/**", "!**/worker/**"]
          deny:
            - {pkg: go.temporal.io, desc: "plain packages do not know Temporal"}
        examples-work-from-another-module:
          files: ["**/example_test.go"]
          deny: [{pkg: github.com/code-researcher/code-researcher/internal, desc: another module could not import it}]
        # Imports point down: starter, worker, workflows, activities, tools, memory, validator, config, internal.
        # Each rule keeps one package from all those below it.
        below-starter:
          files: ["${base-path}/worker/**", "${base-path}/workflows/**", "${base-path}/activities/**", "${base-path}/tools/**", "${base-path}/memory/**", "${base-path}/validator/**", "${base-path}/config/**", "${base-path}/internal/**", "!$test"]
          deny: [{pkg: github.com/code-researcher/code-researcher/starter, desc: imports point down}]
        below-worker:
          files: ["${base-path}/workflows/**", "${base-path}/activities/**", "${base-path}/tools/**", "${base-path}/memory/**", "${base-path}/validator/**", "${base-path}/config/**", "${base-path}/internal/**", "!$test"]
          deny: [{pkg: github.com/code-researcher/code-researcher/worker, desc: imports point down}]
        below-workflows:
          files: ["${base-path}/activities/**", "${base-path}/tools/**", "${base-path}/memory/**", "${base-path}/validator/**", "${base-path}/config/**", "${base-path}/internal/**", "!$test"]
          deny: [{pkg: github.com/code-researcher/code-researcher/workflows, desc: imports point down}]
        below-activities:
          files: ["${base-path}/tools/**", "${base-path}/memory/**", "${base-path}/validator/**", "${base-path}/config/**", "${base-path}/internal/**", "!$test"]
          deny: [{pkg: github.com/code-researcher/code-researcher/activities, desc: imports point down}]
        below-tools:
          files: ["${base-path}/memory/**", "${base-path}/validator/**", "${base-path}/config/**", "${base-path}/internal/**", "!$test"]
          deny: [{pkg: github.com/code-researcher/code-researcher/tools, desc: imports point down}]
        below-memory:
          files: ["${base-path}/validator/**", "${base-path}/config/**", "${base-path}/internal/**", "!$test"]
          deny: [{pkg: github.com/code-researcher/code-researcher/memory, desc: imports point down}]
        below-validator:
          files: ["${base-path}/config/**", "${base-path}/internal/**", "!$test"]
          deny: [{pkg: github.com/code-researcher/code-researcher/validator, desc: imports point down}]
        below-config:
          files: ["${base-path}/internal/**", "!$test"]
          deny: [{pkg: github.com/code-researcher/code-researcher/config, desc: imports point down}]
    errcheck:
      exclude-functions: [(*os.File).Close]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
