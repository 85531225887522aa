// The tunnel carries HTTP/2, with the runner as the client. The runner relays each connection to its proxy port as one
// CONNECT stream and parses nothing: the gateway is the HTTP proxy.

/** On a CONNECT stream, the key that git's requests must show. On a request inside that stream, the key shown. */
export const GIT_KEY_HEADER = "x-csa-git-key";
/** Marks a CONNECT stream from a port that only git may use. */
export const GIT_ONLY_HEADER = "x-csa-git-only";
/** Answers with a line for each connection that was refused or failed, for as long as the tunnel lasts. */
export const NOTICES_PATH = "/notices";

/** Connections that one agent may have open. Later ones wait their turn. */
export const MAX_CONNECTIONS = 256;
/** Bytes of one connection that may be in flight, which is all that a slow reader can cost the other side. */
export const STREAM_WINDOW_BYTES = 512 * 1024;
export const SESSION_WINDOW_BYTES = 8 * 1024 * 1024;
export const SESSION_OPTIONS = {
  // In megabytes. Node resets streams past it, so it covers every connection at its fullest.
  maxSessionMemory: 256,
  settings: {
    initialWindowSize: STREAM_WINDOW_BYTES,
    maxFrameSize: 64 * 1024,
    maxConcurrentStreams: MAX_CONNECTIONS + 1,
    enablePush: false,
  },
};
