version: "2"
linters:
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
  exclusions:
    presets: [std-error-handling]
  settings:
    # Imports point one way: tools → services → infra → schemas. The longest
    # prefix that matches decides, and a service may import only what is beneath it.
    depguard:
      rules:
        schemas:
          files: ["**/schemas/**"]
          deny: [{pkg: nuruk/internal/infra}, {pkg: nuruk/internal/services}, {pkg: nuruk/tools}]
        infra:
          files: ["**/infra/**"]
          deny: [{pkg: nuruk/internal/services}, {pkg: nuruk/tools}]
        testbed:
          files: ["!$test", "!**/tools/bench/**"]
          deny: [{pkg: nuruk/internal/infra/testbed, desc: it is for tests and benchmarks}]
        services:
          files: ["**/services/**", "!$test", "!**/services/curate/**", "!**/services/dashboard/**", "!**/services/ingest/**", "!**/services/tokenize/**"]
          deny: &apart [{pkg: nuruk/internal/services, desc: services never import each other}, {pkg: nuruk/tools}]
        curate:
          {files: ["**/services/curate/**"], list-mode: lax, allow: [nuruk/internal/services/curate], deny: *apart}
        dashboard:
          {files: ["**/services/dashboard/**"], list-mode: lax, allow: [nuruk/internal/services/dashboard], deny: *apart}
        ingest:
          {files: ["**/services/ingest/**"], list-mode: lax, allow: [nuruk/internal/services/ingest], deny: *apart}
        tokenize:
          {files: ["**/services/tokenize/**"], list-mode: lax, allow: [nuruk/internal/services/tokenize], deny: *apart}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [nuruk/]
