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
    # Imports point one way: tools → services → pipeline → infra → schemas. The longest
    # prefix that matches decides, and a service may import only what is beneath it.
    depguard:
      rules:
        schemas:
          files: ["${base-path}/schemas/**"]
          deny: [{pkg: nuruk/infra}, {pkg: nuruk/pipeline}, {pkg: nuruk/services}, {pkg: nuruk/tools}]
        infra:
          files: ["${base-path}/infra/**"]
          list-mode: lax
          allow: [nuruk/pipeline/testbed]
          deny: [{pkg: nuruk/pipeline}, {pkg: nuruk/services}, {pkg: nuruk/tools}]
        pipeline:
          files: ["${base-path}/pipeline/**"]
          deny: [{pkg: nuruk/services}, {pkg: nuruk/tools}]
        testbed:
          files: ["!$test", "!**/tools/bench/**"]
          deny: [{pkg: nuruk/pipeline/testbed, desc: it is for tests and benchmarks}]
        list:
          files: ["${base-path}/services/*.go"]
          deny: [{pkg: nuruk/tools}]
        services:
          files: ["**/services/*/**", "!$test", "!**/services/curate/**", "!**/services/dashboard/**", "!**/services/ingest/**", "!**/services/tokenize/**"]
          deny: &apart [{pkg: nuruk/services, desc: services never import each other}, {pkg: nuruk/tools}]
        curate:
          {files: ["**/services/curate/**"], list-mode: lax, allow: [nuruk/services/curate], deny: *apart}
        dashboard:
          {files: ["**/services/dashboard/**"], list-mode: lax, allow: [nuruk/services/dashboard], deny: *apart}
        ingest:
          {files: ["**/services/ingest/**"], list-mode: lax, allow: [nuruk/services/ingest], deny: *apart}
        tokenize:
          {files: ["**/services/tokenize/**"], list-mode: lax, allow: [nuruk/services/tokenize], deny: *apart}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [nuruk/]
