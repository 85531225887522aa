const SWEEP_BYTES = 1024 * 1024;

/**
 * A listener for chunks that pass through. V8 lets tens of MiB of spent buffers pile up before it collects them, and
 * the allocator then keeps that memory, so one download would double a runner's size for good.
 */
export function bufferSweeper(): (chunk: Buffer) => void {
  let collect: ((options: { type: "minor" }) => void) | undefined;
  let unswept = 0;
  return ({ length }) => {
    unswept += length;
    if (unswept < SWEEP_BYTES) return;
    unswept = 0;
    if (!collect) {
      process.getBuiltinModule("node:v8").setFlagsFromString("--expose-gc");
      collect = process.getBuiltinModule("node:vm").runInNewContext("gc");
    }
    collect?.({ type: "minor" });
  };
}
