bundle:
  name: containerized-agents-behavior
  version: 0.1.0
  description: Development containers and background agents, through the Containerized Strands Agents MCP server.

tools:
  - module: tool-mcp
    source: git+https://github.com/microsoft/amplifier-module-tool-mcp@main
    config:
      servers:
        csa:
          command: containerized-strands-agents-server
          args: []
