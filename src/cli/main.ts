import { hasCode, messageOf } from "../lib/errors.ts";
import { client } from "./host.ts";
import { program } from "./program.ts";
import { plain } from "./terminal.ts";

// A reader such as `head` may leave early.
process.stdout.on("error", (error) => process.exit(hasCode(error, "EPIPE") ? 0 : 1));

program()
  .parseAsync()
  .catch((error) => {
    process.stderr.write(`csa: ${plain(messageOf(error))}\n`);
    process.exitCode = 1;
  })
  .finally(() => client.close());
