// The official MCP client, on a server process of its own.
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { packageFile } from "../../src/lib/package.ts";

/** `approve(question)` answers the server as a person would. Without it, the client cannot be asked. */
export async function connectMcp({
  env,
  cwd,
  approve,
  node = process.execPath,
  server = packageFile("bin/server.js"),
}) {
  const transport = new StdioClientTransport({ command: node, args: [server], env, cwd });
  const client = new Client({ name: "test", version: "1" }, { capabilities: approve ? { elicitation: {} } : {} });
  if (approve) {
    client.setRequestHandler("elicitation/create", ({ params }) =>
      approve(params.message) ? { action: "accept", content: { allow: true } } : { action: "decline" },
    );
  }
  await client.connect(transport);

  const user = {
    client,
    /** A tool's result. Throws its error. */
    async call(name, input = {}, options = undefined) {
      const { isError, structuredContent } = await client.callTool({ name, arguments: input }, options);
      if (isError) throw new Error(structuredContent.error);
      return structuredContent;
    },
    send: (agent_id, message, inputs = {}) => user.call("send_message", { agent_id, message, ...inputs }),
    /** Waits until the agent has finished, and gives its summary with its `reply`. */
    async finish(agent_id) {
      for (;;) {
        const { timed_out, agents } = await user.call("wait_for_agents", { agent_ids: [agent_id] });
        if (!timed_out) return agents[0];
      }
    },
    /** Sends a message and gives the reply. */
    async ask(agent_id, message, inputs = {}) {
      await user.send(agent_id, message, inputs);
      return (await user.finish(agent_id)).reply;
    },
    async agent(agent_id) {
      const { agents } = await user.call("list_agents", { limit: 10_000 });
      return agents.find((agent) => agent.agent_id === agent_id);
    },
    /** The whole conversation, tool messages included. */
    async entries(agent_id) {
      return (await user.call("get_messages", { agent_id, count: 0, include_tool_messages: true })).messages;
    },
    /** The text of every message that has any. */
    async texts(agent_id) {
      const { messages } = await user.call("get_messages", { agent_id, count: 0 });
      return messages.map(({ content }) => content.map(({ text }) => text).join("\n"));
    },
    kill: () => process.kill(transport.pid, "SIGKILL"),
    close: () => client.close(),
  };
  return user;
}
