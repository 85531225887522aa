import type { Containers } from "../../containers/containers.ts";
import { containersInput, containersOutput } from "../../containers/schema.ts";
import type { Host } from "../host.ts";
import { operation } from "../operation.ts";

const ofHost = new WeakMap<Host, Promise<Containers>>();

async function load({ dataDir, engines, images, lifetime }: Host): Promise<Containers> {
  const { Containers } = await import("../../containers/containers.ts");
  const containers = new Containers({ dataDir, engines, images, onBusy: (busy) => lifetime.set("containers", busy) });
  void lifetime.over.then(() => containers.close());
  return containers;
}

export const containerOperations = {
  containers: operation({
    description:
      "Development containers that you run commands in yourself: to try a repository, get a toolchain or run services. " +
      "create (a purpose or an image) gives a ready one, with the current directory, git identity and API keys; " +
      "check its provisioning_report. If it answers status: creating, wait with status and a timeout. " +
      "Then exec, or exec_background and exec_poll for anything over a minute. Destroy it when done.",
    input: containersInput,
    output: containersOutput,
    effect: "destroy",
    tool: true,
    async run(input, call) {
      const loading = ofHost.get(call.host) ?? load(call.host);
      ofHost.set(call.host, loading);
      return (await loading).run(input, call);
    },
  }),
};
