import { DescribeServicesCommand, ECSClient, type Service } from "@aws-sdk/client-ecs";
import { isoTime } from "../values.ts";
import { fitEvents, sizeOf } from "./fit.ts";
import { type AwsRead, noted, shortName } from "./request.ts";

export const read: AwsRead = async ({ name, region, cluster, start, end }, context) => {
  const client = new ECSClient(context.configFor("ECS"));
  const command = new DescribeServicesCommand({ cluster, services: [name] });
  const reply = await noted(client.send(command, { abortSignal: context.signal }), context);
  const service = reply.services?.[0];
  if (!service) {
    // ECS reports an unknown service inside a successful reply.
    const reason = reply.failures?.[0]?.reason ?? "no reason given";
    throw new Error(`ECS has no service "${name}" in the cluster "${cluster}" in ${region} (${reason}).`);
  }

  // Days after an incident, the newest events only say that the service is steady.
  const distance = (time: number) => (start && end ? Math.max(Date.parse(start) - time, time - Date.parse(end), 0) : 0);
  const wanted = (service.events ?? [])
    .map(({ createdAt, message = "" }) => ({ at: Number(createdAt ?? 0), message }))
    .sort((a, b) => distance(a.at) - distance(b.at) || b.at - a.at)
    .map(({ at, message }) => ({ time: isoTime(at), message }));
  const state = summarize(service);
  const room = context.room - sizeOf({ ...state, events: [] });
  const { events, cut } = fitEvents(wanted, room, start ? "the nearest to the window" : "the newest");
  return { value: { ...state, events }, cut };
};

function summarize(service: Service) {
  return {
    status: service.status,
    desired: service.desiredCount,
    running: service.runningCount,
    pending: service.pendingCount,
    deployments: (service.deployments ?? []).map((deployment) => ({
      status: deployment.status,
      task_definition: shortName(deployment.taskDefinition),
      created: deployment.createdAt && isoTime(deployment.createdAt),
      rollout: deployment.rolloutState,
      reason: deployment.rolloutState === "FAILED" ? deployment.rolloutStateReason : undefined,
      running: deployment.runningCount,
      failed: deployment.failedTasks,
    })),
  };
}
