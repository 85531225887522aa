import * as z from "zod";
import type { Operation } from "../host/operation.ts";
import { operations } from "../host/operations/index.ts";
import { PACKAGE } from "../lib/package.ts";
import { pathInputs, type Route, routes } from "./routes.ts";

const failureSchema = z.object({ status: z.literal("error"), error: z.string() });
const healthSchema = z.object({ status: z.literal("healthy"), service: z.string() });

export function openApiDocument(): object {
  const paths: Record<string, Record<string, object>> = {
    "/health": {
      get: { operationId: "health", security: [], responses: { 200: json("It is up.", schemaOf(healthSchema)) } },
    },
    "/events": { get: stream("events", "What the agents do, as it happens.", "text/event-stream") },
    "/agents/{agent_id}/snapshot": {
      get: {
        ...stream("download_snapshot", "The agent as a zip file, without its secrets.", "application/zip"),
        parameters: [{ name: "agent_id", in: "path", required: true, schema: { type: "string" } }],
      },
    },
    "/metrics": { get: stream("metrics", "Metrics for Prometheus.", "text/plain") },
  };
  for (const route of routes) paths[route.path] = { ...paths[route.path], [route.method]: describe(route) };
  return {
    openapi: "3.1.0",
    info: { title: PACKAGE.name, version: PACKAGE.version },
    security: [{ token: [] }],
    paths,
    components: {
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
      responses: { failure: json("What failed, and what to do.", schemaOf(failureSchema)) },
    },
  };
}

function describe(route: Route): object {
  const { description, input, output } = operations.get(route.operation) as Operation;
  const { properties = {}, required = [], ...whole } = schemaOf(input, "input");
  const inPath = pathInputs(route);
  const others = Object.entries(properties)
    .filter(([name]) => !inPath.includes(name))
    .map(([name, schema]) => {
      const preset = route.defaults?.[name];
      return [name, preset === undefined ? schema : { ...(schema as object), default: preset }] as const;
    });
  const body = {
    ...whole,
    properties: Object.fromEntries(others),
    required: required.filter((name) => !inPath.includes(name)),
  };
  const hasBody = route.method === "post";
  return {
    operationId: route.path.startsWith("/api/") ? route.operation : `rest_${route.operation}`,
    description,
    parameters: [
      ...inPath.map((name) => ({ name, in: "path", required: true, schema: properties[name] })),
      ...(hasBody ? [] : others.map(([name, schema]) => ({ name, in: "query", schema }))),
    ],
    requestBody: hasBody ? { required: body.required.length > 0, ...json("The inputs.", body) } : undefined,
    responses: { 200: json("The result.", schemaOf(output)), default: FAILURE },
  };
}

const FAILURE = { $ref: "#/components/responses/failure" };

function stream(operationId: string, description: string, type: string): object {
  return { operationId, description, responses: { 200: { description, content: { [type]: {} } }, default: FAILURE } };
}

function json(description: string, schema: object): object {
  return { description, content: { "application/json": { schema } } };
}

function schemaOf(schema: z.ZodType, io: "input" | "output" = "output"): z.core.JSONSchema.BaseSchema {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, { io, unrepresentable: "any" });
  return rest;
}
