// What holds the host's memory level under steady work, and can only be chosen as its process starts.

/** V8 would let its space for new objects alone grow past 100 MiB. */
export const HOST_FLAGS = ["--max-semi-space-size=8"];

/** glibc would give each compiler and collector thread an arena of its own, and each keeps the most that it ever held. */
export const HOST_VARIABLES = { MALLOC_ARENA_MAX: "1" };
