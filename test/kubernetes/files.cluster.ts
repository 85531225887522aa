import { sharedWorld } from "../support/use-world.ts";
import { testUnsharedFiles } from "./unshared-files.ts";

testUnsharedFiles(sharedWorld());
