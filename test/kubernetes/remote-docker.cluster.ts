// Docker at a network address is taken for another machine's. Only the cluster's own network can reach this one.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { splice } from "../../src/lib/splice.ts";
import { engineVariables } from "../engines/dev-engine.ts";
import { sharedWorld } from "../support/use-world.ts";
import { nodeAddress } from "./cluster.ts";
import { testUnsharedFiles } from "./unshared-files.ts";

const docker = engineVariables("docker");
const address = await nodeAddress();
const path = docker.DOCKER_HOST.replace("unix://", "");
const relay = createServer({ allowHalfOpen: true }, (socket) => splice(socket, connect({ path, allowHalfOpen: true })));
await once(relay.listen(0, address).unref(), "listening");

const DOCKER_HOST = `tcp://${address}:${relay.address().port}`;
testUnsharedFiles(sharedWorld({ env: { ...docker, DOCKER_HOST, CONTAINERIZED_AGENTS_ENGINE: "docker" } }));
