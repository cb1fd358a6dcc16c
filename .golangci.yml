version: "2"

run:
  tests: true
  build-tags: [live]
  timeout: 45m

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - misspell
    - nilerr
    - revive
    - unconvert
    - usestdlibvars
  settings:
    depguard:
      rules:
        temporal-server:
          files: ["$all", "!**/internal/engine/**", "!$test"]
          deny:
            - {pkg: go.temporal.io/server, desc: only internal/engine may import it}
        temporal-sdk:
          files: ["**/run/*.go", "**/internal/**", "!**/workflows/**", "!**/activities/**", "!**/internal/engine/**",
            "!**/internal/engineclient/**", "!**/internal/temporal/**", "!**/internal/testutil/**", "!$test"]
          deny:
            - {pkg: go.temporal.io, desc: use internal/temporal}
        front-ends:
          files: ["$all", "!**/main.go", "!**/internal/cli/**", "!$test"]
          deny:
            - {pkg: github.com/conclave/conclave/internal/cli, desc: only internal/cli may import it}
            - {pkg: github.com/conclave/conclave/internal/web, desc: only internal/cli may import it}
            - {pkg: github.com/conclave/conclave/mcpbridge, desc: only internal/cli may import it}
            - {pkg: github.com/conclave/conclave/internal/engine$, desc: only internal/cli may import it}
            - {pkg: github.com/conclave/conclave/worker, desc: only internal/cli may import it}
        client:
          files: ["**/workflows/**", "**/activities/**", "**/worker/**", "**/run/*.go", "**/internal/**", "!**/internal/cli/**", "!**/internal/web/**", "!**/internal/testutil/**", "!$test"]
          deny:
            - {pkg: github.com/conclave/conclave/starter, desc: only front ends may import it}
        orchestration:
          files: ["**/run/*.go", "**/starter/**", "**/mcpbridge/**", "**/internal/**", "!**/workflows/**",
            "!**/activities/**", "!$test"]
          deny:
            - {pkg: github.com/conclave/conclave/workflows, desc: it is in a higher layer}
            - {pkg: github.com/conclave/conclave/activities, desc: it is in a higher layer}
        workflows:
          files: ["**/workflows/**", "**/internal/temporal/**", "**/starter/**", "!$test"]
          list-mode: lax
          allow: [github.com/conclave/conclave/internal/tools/spec]
          deny:
            - {pkg: github.com/conclave/conclave/activities, desc: share types through internal/temporal/payload}
            - {pkg: github.com/conclave/conclave/internal/tools, desc: only activities may call tool handlers}
            - {pkg: github.com/conclave/conclave/internal/syntax, desc: only activities may parse code}
        activities:
          files: ["**/activities/**", "!$test"]
          deny:
            - {pkg: github.com/conclave/conclave/workflows, desc: share types through internal/temporal/payload}
        render:
          files: ["**/internal/render/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/conclave/conclave/run
            - github.com/conclave/conclave/internal/i18n
            - github.com/conclave/conclave/internal/render
            - github.com/conclave/conclave/internal/text
          deny:
            - {pkg: github.com/conclave/conclave, desc: "render may import only run, i18n and text"}
        run:
          files: ["**/run/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/conclave/conclave/internal/privacy
            - github.com/conclave/conclave/internal/strictjson
            - github.com/conclave/conclave/internal/text
          deny:
            - {pkg: github.com/conclave/conclave, desc: the public types may import only leaf packages}
    misspell:
      # Spanish and Turkish text trips the English dictionary.
      mode: restricted
  exclusions:
    presets:
      - comments
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
