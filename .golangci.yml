version: "2"

linters:
  default: standard
  enable: [depguard, errorlint, gocritic, lll, misspell, nolintlint, revive, unconvert, usestdlibvars]
  settings:
    gocritic:
      # argOrder and mapKey take prefix tests and table tests for slips.
      disabled-checks: [argOrder, mapKey, ifElseChain]
      enabled-checks: [ruleguard]
      settings:
        ruleguard: {rules: "${base-path}/scripts/lint/rules.go", failOn: all}
    lll:
      line-length: 120
      tab-width: 4
    misspell:
      mode: restricted
    errcheck:
      exclude-functions: ["golang.org/x/sys/windows.CloseHandle"]
    revive:
      rules:
        - name: exported
          arguments: [disableChecksOnMethods]
        - name: package-comments
        - name: var-naming
        - name: unused-parameter
        - name: unreachable-code
        - name: indent-error-flow
        - name: superfluous-else
    # The architecture: see docs/architecture.md. A package that is not listed under "upper" is one that any may import.
    depguard:
      rules:
        mcp:
          files: ["**/cmd/**", "**/internal/**", "!$test", "!**/internal/mcpbridge/**", "!**/internal/mcpserve/**",
            "!**/internal/oauth/**"]
          deny: [{pkg: github.com/mark3labs/mcp-go, desc: "only mcpbridge, mcpserve and oauth speak MCP"}]
        openai:
          files: ["**/cmd/**", "**/internal/**", "!$test", "!**/internal/model/**"]
          deny: [{pkg: github.com/sashabaranov/go-openai, desc: only model speaks to endpoints}]
        schema:
          files: ["**/cmd/**", "**/internal/**", "!$test", "!**/internal/schema/**"]
          deny:
            - {pkg: github.com/santhosh-tekuri/jsonschema, desc: only schema validates}
            - {pkg: github.com/google/jsonschema-go, desc: only schema validates}
        readline:
          files: ["**/cmd/**", "**/internal/**", "!$test", "!**/internal/repl/**"]
          deny: [{pkg: github.com/chzyer/readline, desc: only repl reads the terminal}]
        base:
          list-mode: lax
          files: ["!$test", "**/internal/**", "!**/internal/{app,repl,mcpbridge,recorder,suite,model,chat,budget,executor}/**"]
          deny: &upper
            - {pkg: agentchat/internal/app, desc: &no the architecture does not allow this import}
            - {pkg: agentchat/internal/budget, desc: *no}
            - {pkg: agentchat/internal/chat, desc: *no}
            - {pkg: agentchat/internal/config, desc: *no}
            - {pkg: agentchat/internal/executor, desc: *no}
            - {pkg: agentchat/internal/flow, desc: *no}
            - {pkg: agentchat/internal/guard, desc: *no}
            - {pkg: agentchat/internal/loop, desc: *no}
            - {pkg: agentchat/internal/mcpbridge, desc: *no}
            - {pkg: agentchat/internal/mcpserve, desc: *no}
            - {pkg: agentchat/internal/model, desc: *no}
            - {pkg: agentchat/internal/oauth, desc: *no}
            - {pkg: agentchat/internal/recorder, desc: *no}
            - {pkg: agentchat/internal/repl, desc: *no}
            - {pkg: agentchat/internal/suite, desc: *no}
        bridge:
          list-mode: lax
          files: ["!$test", "**/internal/mcpbridge/**"]
          deny: *upper
          allow: [agentchat/internal/oauth$]
        recorder:
          list-mode: lax
          files: ["!$test", "**/internal/{recorder,suite}/**"]
          deny: *upper
          allow: [agentchat/internal/flow$]
        conversation:
          list-mode: lax
          files: ["!$test", "**/internal/{model,chat,budget,executor}/**"]
          deny: *upper
          allow: [agentchat/internal/loop$]
        front-end:
          list-mode: lax
          files: ["!$test", "**/internal/repl/**"]
          deny: *upper
          allow: [agentchat/internal/app$]
  exclusions:
    presets: [std-error-handling]
    rules:
      # A test's table reads best with one case to a line.
      - {path: _test\.go, linters: [lll]}
      - {path: _test\.go, linters: [gocritic], text: ruleguard}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
