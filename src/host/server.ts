// The API that front ends use. Programs use the typed client, or the web console's REST routes.
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { finished } from "node:stream/promises";
import { messageOf, UserError } from "../lib/errors.ts";
import { currentBuild } from "../lib/package.ts";
import { isToken } from "../lib/token.ts";
import { parse } from "../lib/validation.ts";
import type { Caller } from "../settings/caller.ts";
import type { Host } from "./host.ts";
import { operations } from "./operations/index.ts";
import { type CallLine, type Envelope, type HostAddress, type HostEvent, type Interest, proofOf } from "./wire.ts";

const MAX_REQUEST_BYTES = 32 * 1024 * 1024;
/** A subscriber this far behind is dropped. It catches up from the journal when it comes back. */
const MAX_UNSENT_BYTES = 16 * 1024 * 1024;

export function hostServer(host: Host, address: () => HostAddress): Server {
  const build = currentBuild();

  async function respond(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [, route = "", argument = ""] = (request.url ?? "").split("/");
    if (host.lifetime.ending) return void response.writeHead(503).end();
    if (route === "hello") return void response.end(JSON.stringify({ ...build, proof: proofOf(address(), argument) }));
    if (!isToken(request.headers.authorization, `Bearer ${address().token}`)) return void response.writeHead(401).end();
    if (route === "stop") {
      // The answer never ends: the front end sees the connection close when the process is gone.
      response.flushHeaders();
      return host.lifetime.end("a front end asked");
    }

    host.lifetime.set(response, true);
    response.on("close", () => host.lifetime.set(response, false));
    if (!(Number(request.headers["content-length"]) <= MAX_REQUEST_BYTES)) {
      await finished(request.resume());
      throw new UserError("invalid", "The request is larger than 32 MiB.");
    }
    const envelope = (await json(request)) as Envelope;
    if (host.lifetime.ending) return void response.writeHead(503).end();
    const caller = host.callers.hear(envelope.cwd, envelope.env);
    if (route === "events") subscribe(host, caller, envelope.input as Interest, response);
    else response.end(line({ result: await call(host, argument, envelope, caller, response) }));
  }

  // Clients hold their connections open for as long as they like.
  return createServer({ keepAliveTimeout: 0, noDelay: true }, (request, response) => {
    respond(request, response).catch((error) => {
      if (!(error instanceof UserError) && !response.closed) host.log.error({ err: error, route: request.url });
      const { code, approvals } = error instanceof UserError ? error : new UserError("internal", "");
      response.end(line({ failure: { code, message: messageOf(error), approvals } }));
    });
  });
}

function call(host: Host, name: string, envelope: Envelope, caller: Caller, response: ServerResponse): unknown {
  const operation = operations.get(name);
  if (!operation) throw new UserError("not_found", `There is no operation named ${name}.`);
  const abandoned = new AbortController();
  response.on("close", () => response.writableEnded || abandoned.abort());
  return operation.run(parse(operation.input, envelope.input ?? {}, `input for ${name}`), {
    id: envelope.id,
    host,
    caller: envelope.approved?.length ? { ...caller, approved: envelope.approved } : caller,
    signal: abandoned.signal,
    progress: (progress) => response.writableEnded || response.write(line({ progress })),
  });
}

function subscribe(host: Host, caller: Caller, interest: Interest, response: ServerResponse): void {
  const send = (event: HostEvent): void => {
    if (response.writableLength > MAX_UNSENT_BYTES) response.destroy();
    else response.write(line(event));
  };
  const onHostEvent = (event: HostEvent): unknown => (interest === "all" || event.type === "goodbye") && send(event);
  const onAgentEvent = (event: HostEvent & { agent_id: string }): unknown =>
    (typeof interest === "string" || interest.agent_id === event.agent_id) && send(event);
  host.events.on("event", onHostEvent);
  if (interest !== "none") host.agents.events.on("event", onAgentEvent);
  response.on("close", () => {
    host.events.off("event", onHostEvent);
    host.agents.events.off("event", onAgentEvent);
  });
  send({ type: "connected" });
  void host.agents.warmUp(caller);
}

function line(value: CallLine | HostEvent): string {
  return `${JSON.stringify(value)}\n`;
}
