import { EventEmitter, on } from "node:events";
import type { Command } from "commander";
import type { InputOf, OutputOf } from "../../host/operations/index.ts";
import { within } from "../../lib/async.ts";
import { UserError } from "../../lib/errors.ts";
import { call, client } from "../host.ts";
import { collect, JSON_OPTION, toNumber, wholeNumber } from "../options.ts";
import { note, print, show } from "../terminal.ts";
import { LiveTranscript } from "../transcript.ts";

const CAUGHT_UP_ENTRIES = 1000;

type SendInput = InputOf<"send_message">;

interface Options {
  wait?: boolean;
  follow?: boolean;
  json?: boolean;
  allow?: string[];
  maxTokens?: number;
  maxCost?: number;
  maxMinutes?: number;
}

export function sendCommand(program: Command): void {
  program
    .command("send")
    .description("give an agent a task; the first one creates it")
    .argument("<agent>", "its name")
    .argument("<message...>", "the task, or - to read it from stdin")
    .option("-w, --wait", "wait for the reply and print it")
    .option("-f, --follow", "show its text and tool calls as it works")
    .option("--description <text>", "what the agent is for")
    .option("--repo <path-or-url>", "start it on its own branch of a private clone")
    .option("--repo-ref <ref>", "the branch, tag or commit to start on")
    .option("--system-prompt <text>", "its standing instructions")
    .option("--system-prompt-file <file>", "a file to read them from")
    .option("--tools <path>", "a custom tool file or a folder of them (repeatable)", collect)
    .option("--mcp-config-file <file>", "its mcp.json")
    .option("--data-dir <folder>", "its own folder, in place of the default")
    .option("--model <provider/id>", "bedrock/…, anthropic/…, openai/… or google/…")
    .option("--aws-profile <name>", "the AWS profile for Bedrock")
    .option("--aws-region <name>", "the AWS region for Bedrock")
    .option("--purpose <name>", "a toolchain: python, node, rust, go or general")
    .option("--image <name>", "an image with Node.js, in place of a purpose")
    .option("--network <name>", "public, none, or an engine network")
    .option("--allow <domain>", "reach only these domains (repeatable)", collect)
    .option("--max-tokens <number>", "cap the tokens of each message", wholeNumber(1))
    .option("--max-cost <dollars>", "cap the estimated cost of each message", toNumber)
    .option("--max-minutes <number>", "cap the time of each message", toNumber)
    .option(...JSON_OPTION)
    .showHelpAfterError("(Put -- before a message that starts with a dash. Add --help for usage.)")
    .action(send);
}

async function send(agent_id: string, words: string[], options: Options): Promise<void> {
  const { wait, follow, json, allow, maxTokens, maxCost, maxMinutes, ...named } = options;
  if (allow && "network" in named) throw new UserError("invalid", "Give --network or --allow, not both.");
  if (follow && json) throw new UserError("invalid", "--follow prints text. For JSON, use --wait --json.");
  const input: SendInput = {
    agent_id,
    message:
      words.join(" ") === "-" ? await (await import("node:stream/consumers")).text(process.stdin) : words.join(" "),
    network: allow,
    budget: { tokens: maxTokens, cost_usd: maxCost, minutes: maxMinutes },
    ...Object.fromEntries(Object.entries(named).map(([key, value]) => [snakeCase(key), value])),
  };
  if (follow) return sendAndFollow(input);
  const sent = await call("send_message", input);
  if (!wait) return show(sent, options, () => `${sent.message} Get the reply with: csa wait ${agent_id}`);
  const outcome = await outcomeOf(sent);
  if (json) show({ ...sent, ...outcome }, options, String);
  else outcome.problems?.forEach(note);
  requireAnswer(outcome);
  if (!json) print(outcome.text ?? "");
}

async function sendAndFollow(input: SendInput): Promise<void> {
  const { agent_id } = input;
  // A call first, because it reports why there is no host, where a subscription would keep trying.
  await call("list_agents", { limit: 1 });
  const host = new EventEmitter();
  const events = on(host, "event");
  void client.subscribe({ agent_id }, (event) => host.emit("event", event));
  // The first says that it is connected.
  await events.next();

  const sent = await call("send_message", input);
  if (sent.status === "queued") note(sent.message);
  const transcript = new LiveTranscript(sent.message_id, async (after) => {
    const page = { after, count: after ? 0 : CAUGHT_UP_ENTRIES };
    return (await call("get_messages", { agent_id, include_tool_messages: true, ...page })).messages;
  });
  // What it fails to read is read again below.
  const following = transcript.follow(events).catch(() => {});
  const outcome = await outcomeOf(sent);
  // The last events are on another connection, and are lost if the host restarted just then.
  await within(1000, following);
  if (!transcript.ended) await transcript.catchUp();
  requireAnswer(outcome);
}

async function outcomeOf({ agent_id, message_id }: OutputOf<"send_message">): Promise<OutputOf<"wait_for_message">> {
  for (;;) {
    const outcome = await call("wait_for_message", { agent_id, message_id });
    if (outcome.text !== undefined) return outcome;
  }
}

function requireAnswer({ state, text }: OutputOf<"wait_for_message">): void {
  if (state !== "answered") throw new UserError("invalid", text ?? state);
}

function snakeCase(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}
