import { containersInput, containersOutput } from "../../containers/schema.ts";
import { operation } from "../operation.ts";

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
    run: async (input, call) => (await call.host.containers()).run(input, call),
  }),
};
