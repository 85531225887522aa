// One pair of byte streams carries both the calls and the network tunnel, as frames: kind (1 byte), length (4), body.
import { Duplex, type Readable, type Writable } from "node:stream";
import { type BirpcReturn, createBirpc } from "birpc";
import { messageOf } from "../lib/errors.ts";

const MAX_FRAME_BYTES = 32 * 1024 * 1024;
/** A peer that leaves this much unread has stopped listening, or is not keeping to flow control. */
const MAX_BACKLOG_BYTES = 2 * MAX_FRAME_BYTES;
/** Ten times what the busiest turn makes. */
const MAX_CALL_FRAMES_A_SECOND = 10_000;
/** A frame counts once more for each of these, since its cost to parse grows with its size. */
const BYTES_A_FRAME = 8192;
const HEADER_BYTES = 5;
const CALL = 1;
const TUNNEL = 2;

export interface Channel<Remote extends object> {
  remote: BirpcReturn<Remote, object>;
  /** Raw bytes to the peer's `tunnel`. Whatever runs on it must bring its own flow control, as HTTP/2 does. */
  tunnel: Duplex;
  /** Resolves with the reason when either side ends the channel. Calls in flight reject with it. */
  closed: Promise<Error>;
  close(reason: Error): void;
}

export function openChannel<Remote extends object>(input: Readable, output: Writable, local: object): Channel<Remote> {
  const { promise: closed, resolve } = Promise.withResolvers<Error>();
  let open = true;
  let receiveCall: (call: unknown) => Promise<void>;

  const close = (reason: Error): void => {
    if (!open) return;
    open = false;
    resolve(reason);
    remote.$close(reason);
    tunnel.destroy();
    output.end();
  };

  const send = (kind: number, body: Buffer, done?: () => void): void => {
    if (output.writableLength > MAX_BACKLOG_BYTES) close(new Error("it stopped reading"));
    if (!open) return;
    if (body.length > MAX_FRAME_BYTES) throw new Error("The message is larger than the 32 MiB that a frame holds.");
    const header = Buffer.allocUnsafe(HEADER_BYTES);
    header.writeUInt8(kind);
    header.writeUInt32BE(body.length, 1);
    output.cork();
    output.write(header);
    output.write(body, done && (() => done()));
    output.uncork();
  };

  const tunnel = new Duplex({ read() {}, write: (chunk, _encoding, done) => send(TUNNEL, chunk, done) });

  // With no prototype, a peer cannot call `constructor` or `toString`.
  const remote = createBirpc<Remote, object>(Object.assign(Object.create(null), local), {
    post: (call) =>
      send(CALL, Buffer.from(JSON.stringify(call.e ? { ...call, e: messageOf(call.e) || "failed" } : call))),
    on: (listener) => {
      receiveCall = listener as typeof receiveCall;
    },
    deserialize: (call) => (call.e ? { ...call, e: new Error(String(call.e)) } : call),
    timeout: -1,
  });

  const checkRate = rateCheck(MAX_CALL_FRAMES_A_SECOND);
  const receive = frameReader((kind, body) => {
    if (kind === CALL) {
      checkRate(1 + body.length / BYTES_A_FRAME);
      receiveCall(JSON.parse(body.toString())).catch(malformed);
    } else if (tunnel.readableLength > MAX_BACKLOG_BYTES) throw new Error("the tunnel was flooded");
    else tunnel.push(body);
  });
  const malformed = (error: unknown): void => close(new Error(`it broke the protocol: ${messageOf(error)}`));

  input.on("data", (chunk: Buffer) => {
    try {
      if (open) receive(chunk);
    } catch (error) {
      malformed(error);
    }
  });
  const ended = (): void => close(new Error("its stream ended"));
  input.on("end", ended).on("close", ended).on("error", close);
  output.on("error", close);
  return { remote, tunnel, closed, close };
}

function rateCheck(perSecond: number): (amount: number) => void {
  let since = 0;
  let total = 0;
  return (amount) => {
    if (Date.now() - since > 1000) [since, total] = [Date.now(), 0];
    total += amount;
    if (total > perSecond) throw new Error("it sent a flood of calls");
  };
}

/** Turns chunks into frames, copying only a frame that spans chunks. */
function frameReader(onFrame: (kind: number, body: Buffer) => void): (chunk: Buffer) => void {
  let held: Buffer[] = [];
  let heldBytes = 0;
  let needed = HEADER_BYTES;
  return (chunk) => {
    held.push(chunk);
    heldBytes += chunk.length;
    if (heldBytes < needed) return;
    let rest = held.length === 1 ? chunk : Buffer.concat(held);
    while (rest.length >= HEADER_BYTES) {
      const kind = rest.readUInt8();
      const length = rest.readUInt32BE(1);
      if (kind !== CALL && kind !== TUNNEL) throw new Error("it sent something that is not a frame");
      if (length > MAX_FRAME_BYTES) throw new Error(`a frame of ${length} bytes is over the limit`);
      needed = HEADER_BYTES + length;
      if (rest.length < needed) break;
      onFrame(kind, rest.subarray(HEADER_BYTES, needed));
      rest = rest.subarray(needed);
      needed = HEADER_BYTES;
    }
    held = rest.length > 0 ? [rest] : [];
    heldBytes = rest.length;
  };
}
