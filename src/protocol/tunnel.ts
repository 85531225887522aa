// Many connections over the channel's tunnel. The runner opens one for each client of its proxy port and parses
// nothing: the gateway is the HTTP proxy. A frame is kind (1 byte), connection (4), length (4), body.
//
// HTTP/2 would do the same job, but it costs every runner memory, and puts native code between an untrusted peer and
// the process that holds the keys.
import { Duplex } from "node:stream";

/** Marks git's requests, with the key that the runner gave it. */
export const GIT_KEY_HEADER = "x-csa-git-key";
export const MAX_CONNECTIONS = 512;

const [OPEN, DATA, ACK, END, RESET, NOTICE] = [1, 2, 3, 4, 5, 6];
const HEADER_BYTES = 9;
const MAX_BODY_BYTES = 64 * 1024;
/** DATA frames that one connection may have unread, which is all that a slow reader can cost the other side. */
const WINDOW = 8;
const MAX_QUEUED_FRAMES = 16 * MAX_CONNECTIONS;
const NOTHING = Buffer.alloc(0);

type Send = (kind: number, body?: Buffer, done?: () => void) => void;

export interface Multiplexer {
  /** The peer's `onConnection` receives the greeting. */
  connect(greeting: string): Duplex;
  /** Sends a sentence to the peer's `onNotice`, ahead of whatever is sent after it. */
  notify(notice: string): void;
}

interface Listeners {
  onConnection?(connection: Duplex, greeting: string): void;
  onNotice?(notice: string): void;
}

/** Only one end may `connect`. A peer that breaks the protocol loses the tunnel, and every connection with it. */
export function multiplex(tunnel: Duplex, { onConnection, onNotice }: Listeners): Multiplexer {
  const connections = new Map<number, Connection>();
  let lastId = 0;
  let queued = 0;

  const send = (kind: number, id: number, body: Buffer = NOTHING, done?: () => void): void => {
    if (tunnel.destroyed) return;
    if (++queued > MAX_QUEUED_FRAMES) return void tunnel.destroy();
    const frame = Buffer.allocUnsafe(HEADER_BYTES + body.length);
    frame.writeUInt8(kind);
    frame.writeUInt32BE(id, 1);
    frame.writeUInt32BE(body.length, 5);
    body.copy(frame, HEADER_BYTES);
    tunnel.write(frame, () => {
      queued--;
      done?.();
    });
  };
  const notify = (notice: string): void => send(NOTICE, 0, Buffer.from(notice).subarray(0, MAX_BODY_BYTES));

  const add = (id: number): Connection => {
    const connection = new Connection((kind, body, done) => send(kind, id, body, done));
    connections.set(id, connection);
    return connection.once("close", () => connections.delete(id));
  };

  const receive = (kind: number, id: number, body: Buffer): void => {
    if (kind === NOTICE) onNotice?.(body.toString());
    else if (kind !== OPEN) connections.get(id)?.receive(kind, body);
    else if (!onConnection || connections.has(id)) throw new Error("unexpected connection");
    else if (connections.size < MAX_CONNECTIONS) onConnection(add(id), body.toString());
    else {
      notify(`A connection was dropped: an agent may have ${MAX_CONNECTIONS} open at once.`);
      send(RESET, id);
    }
  };

  let rest: Buffer = NOTHING;
  tunnel.on("data", (chunk: Buffer) => {
    rest = rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk;
    try {
      while (rest.length >= HEADER_BYTES && !tunnel.destroyed) {
        const [kind, id, length] = [rest.readUInt8(), rest.readUInt32BE(1), rest.readUInt32BE(5)];
        if (kind < OPEN || kind > NOTICE || length > MAX_BODY_BYTES) throw new Error("not a frame");
        if (rest.length < HEADER_BYTES + length) break;
        const body = rest.subarray(HEADER_BYTES, HEADER_BYTES + length);
        rest = rest.subarray(HEADER_BYTES + length);
        // A small body that waits for its reader must not keep a large chunk alive.
        receive(kind, id, length * 4 < body.buffer.byteLength ? Buffer.from(body) : body);
      }
    } catch {
      tunnel.destroy();
    }
  });
  tunnel.once("close", () => {
    for (const connection of connections.values()) connection.destroy();
  });

  return {
    notify,
    connect(greeting) {
      const connection = add(++lastId);
      send(OPEN, lastId, Buffer.from(greeting));
      return tunnel.destroyed ? connection.destroy() : connection;
    },
  };
}

/** Behaves as a TCP socket does: each direction ends by itself, and `destroy` resets both. */
class Connection extends Duplex {
  #credit = WINDOW;
  #unacknowledged = 0;
  #awaitingCredit?: () => void;
  #sentEnd = false;
  #receivedEnd = false;

  constructor(private readonly send: Send) {
    // Reading nothing ahead makes `_read` mean that all that came has been taken.
    super({ readableHighWaterMark: 1 });
  }

  receive(kind: number, body: Buffer): void {
    if (kind === DATA) {
      if (++this.#unacknowledged > WINDOW || this.#receivedEnd) throw new Error("data that was not asked for");
      this.push(body);
    } else if (kind === ACK) {
      this.#credit += body.readUInt8();
      const resume = this.#awaitingCredit;
      this.#awaitingCredit = undefined;
      resume?.();
    } else if (kind === END) {
      this.#receivedEnd = true;
      this.push(null);
    } else if (this.#receivedEnd && !this.readableEnded) {
      // The peer said all that it had to say before it left, and that is still delivered.
      if (this.listenerCount("end", this.#close) === 0) this.once("end", this.#close);
    } else this.destroy();
  }

  readonly #close = (): void => void this.destroy();

  override _read(): void {
    if (this.#unacknowledged < WINDOW / 2) return;
    const count = this.#unacknowledged;
    this.#unacknowledged = 0;
    this.send(ACK, Buffer.of(count));
  }

  override _writev(chunks: { chunk: Buffer }[], done: () => void): void {
    this._write(Buffer.concat(chunks.map(({ chunk }) => chunk)), "binary", done);
  }

  override _write(chunk: Buffer, encoding: BufferEncoding, done: () => void): void {
    if (chunk.length === 0 || this.destroyed) done();
    else if (this.#credit === 0) this.#awaitingCredit = () => this._write(chunk, encoding, done);
    else {
      this.#credit--;
      const next = (): void => this._write(chunk.subarray(MAX_BODY_BYTES), encoding, done);
      this.send(DATA, chunk.subarray(0, MAX_BODY_BYTES), next);
    }
  }

  override _final(done: () => void): void {
    this.#sentEnd = true;
    this.send(END, NOTHING, done);
  }

  override _destroy(_error: Error | null, done: () => void): void {
    if (!this.#sentEnd || !this.#receivedEnd) this.send(RESET);
    done();
  }
}

/** The greeting of a connection to the proxy. It guards the port from other users, and grants the runner nothing. */
export interface Access {
  /** What git's requests must show to be signed. */
  gitKey: string;
  /** Whether the port refuses all other requests. */
  gitOnly: boolean;
}
