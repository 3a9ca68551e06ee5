mcpServers:
  shop: {command: agentchat, args: [release-stub]}
steps:
  - {id: a, tool: find}
