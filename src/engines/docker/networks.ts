import { UserError } from "../../lib/errors.ts";
import { type Labels, OWNER_LABEL } from "../engine.ts";
import { type Api, labelFilter, NAME_PATTERN } from "./api.ts";

export interface Network {
  name: string;
  driver: string;
  ours: boolean;
}

/** An engine's networks. Containers may join any, and only the owner's are removed. */
export class Networks {
  private lastCreation: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly api: Api,
    private readonly owner: string,
  ) {}

  async find(name: string): Promise<Network | undefined> {
    if (!NAME_PATTERN.test(name)) return undefined;
    const found = await this.api.callUnless([404], `look for the network ${name}`, (docker) =>
      docker.getNetwork(name).inspect(),
    );
    // The engine also answers to the start of an id, which a name such as "db" can be.
    if (found?.Name !== name) return undefined;
    return { name, driver: found.Driver, ours: found.Labels?.[OWNER_LABEL] === this.owner };
  }

  /** Refuses a name that exists, with the code `conflict`. */
  async create(name: string): Promise<void> {
    const Labels = { [OWNER_LABEL]: this.owner };
    const create = () =>
      this.api.call(`create the network ${name}`, (docker) =>
        docker.createNetwork({ Name: name, Driver: "bridge", CheckDuplicate: true, Labels }),
      );
    // One at a time: before version 25, Docker lets simultaneous requests make two networks of one name.
    this.lastCreation = this.lastCreation.then(create, create);
    await this.lastCreation;
  }

  async list(labels: Labels = {}): Promise<string[]> {
    const filters = labelFilter({ ...labels, [OWNER_LABEL]: this.owner });
    const networks = await this.api.call("list networks", (docker) => docker.listNetworks({ filters }));
    return networks.map(({ Name }) => Name);
  }

  async join(name: string, containerId: string): Promise<void> {
    await this.api.call(`join the network ${name}`, (docker) =>
      docker.getNetwork(name).connect({ Container: containerId }),
    );
  }

  async remove(name: string): Promise<void> {
    if (!(await this.find(name))?.ours) {
      throw new UserError("not_found", `There is no network ${name} that was made for this data directory.`);
    }
    await this.api.call(`remove the network ${name}`, (docker) => docker.getNetwork(name).remove());
  }
}
