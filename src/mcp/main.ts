import { Console } from "node:console";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { Client } from "../host/client.ts";
import { mcpServer } from "./server.ts";

/** Long enough for a client's opening requests to have the processor to themselves. */
const HOST_START_DELAY_MS = 300;

// Stdout carries JSON-RPC and nothing else, whatever a library prints.
globalThis.console = new Console(process.stderr);

const client = new Client();
serveStdio(() => mcpServer(client), { onerror: (error) => console.error(error.message) });

// Being connected resumes the work of a host that died, and has one ready for the first call.
setTimeout(() => client.subscribe("none", () => {}), HOST_START_DELAY_MS).unref();
process.stdin.on("close", () => process.exit());
