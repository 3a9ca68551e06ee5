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
    # The architecture: see docs/architecture.md. Each layer may import those below it.
    depguard:
      rules:
        base:
          list-mode: lax
          files: ["!$test", "**/internal/base/**"]
          deny: [{pkg: agentchat/internal, desc: the layers do not allow this import}]
          allow: [agentchat/internal/base]
        core:
          list-mode: lax
          files: ["!$test", "**/internal/{trace,tools,loop,guard,config,model,mcpbridge,mcpserve,term}/**"]
          deny:
            - {pkg: agentchat/internal/agent, desc: only front ends use the agent}
            - {pkg: agentchat/internal/front, desc: only cmd uses a front end}
        apart:
          list-mode: lax
          files: ["!$test", "**/internal/{trace,tools,loop,guard,config}/**"]
          deny:
            - {pkg: agentchat/internal/model, desc: &wire only the agent joins the wires to the rest}
            - {pkg: agentchat/internal/mcpbridge, desc: *wire}
            - {pkg: agentchat/internal/mcpserve, desc: *wire}
            - {pkg: agentchat/internal/term, desc: only front ends draw}
        agent:
          list-mode: lax
          files: ["!$test", "**/internal/agent/**"]
          deny:
            - {pkg: agentchat/internal/front, desc: the agent knows no front end}
            - {pkg: agentchat/internal/term, desc: only front ends draw}
        front:
          list-mode: lax
          files: ["!$test", "**/internal/front/**"]
          deny:
            - {pkg: agentchat/internal/agent/executor, desc: &insides a front end uses only what agent exports}
            - {pkg: agentchat/internal/agent/budget, desc: *insides}
            - {pkg: agentchat/internal/agent/coach, desc: *insides}
            - {pkg: agentchat/internal/guard, desc: *insides}
            - {pkg: agentchat/internal/mcpbridge, desc: *insides}
            - {pkg: agentchat/internal/model, desc: *insides}
        mcp:
          files: ["!$test", "**/cmd/**", "**/internal/**", "!**/internal/{mcpbridge,mcpserve}/**"]
          deny: [{pkg: github.com/mark3labs/mcp-go, desc: only mcpbridge and mcpserve speak MCP}]
        openai:
          files: ["!$test", "**/cmd/**", "**/internal/**", "!**/internal/model/**"]
          deny: [{pkg: github.com/sashabaranov/go-openai, desc: only model speaks to endpoints}]
        schema:
          files: ["!$test", "**/cmd/**", "**/internal/**", "!**/internal/base/schema/**"]
          deny:
            - {pkg: github.com/santhosh-tekuri/jsonschema, desc: only schema validates}
            - {pkg: github.com/google/jsonschema-go, desc: only schema validates}
        readline:
          files: ["!$test", "**/cmd/**", "**/internal/**", "!**/internal/term/**"]
          deny: [{pkg: github.com/chzyer/readline, desc: only term reads the terminal}]
  exclusions:
    presets: [std-error-handling]
    rules:
      # A test's table reads best with one case to a line.
      - {path: _test\.go|agenttest, linters: [lll]}
      - {path: _test\.go|agenttest, linters: [gocritic], text: ruleguard}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
