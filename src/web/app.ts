// The console's routes, in the order of their guards.
import { serveStatic } from "@hono/node-server/serve-static";
import { type Context, Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { secureHeaders } from "hono/secure-headers";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { Client } from "../host/client.ts";
import { type ErrorCode, messageOf, UserError } from "../lib/errors.ts";
import { PACKAGE, packageFile } from "../lib/package.ts";
import { BROWSER_PATH, bearerOnly, sameSiteOnly, signedInOnly, signIn } from "./access.ts";
import { api } from "./api.ts";
import type { Credentials } from "./credentials.ts";

const STATUS_OF: Record<ErrorCode, ContentfulStatusCode> = {
  invalid: 400,
  approval_required: 403,
  not_found: 404,
  conflict: 409,
  internal: 500,
  unavailable: 503,
};

/** Agents write most of what the page shows, so it may run and load only its own files. */
const POLICY = {
  defaultSrc: ["'none'"],
  scriptSrc: ["'self'"],
  styleSrc: ["'self'"],
  fontSrc: ["'self'"],
  imgSrc: ["'self'", "data:"],
  connectSrc: ["'self'"],
  baseUri: ["'none'"],
  formAction: ["'none'"],
  frameAncestors: ["'none'"],
};

export function consoleApp(client: Client, credentials: Credentials, allowedHosts: string[]): Hono {
  const app = new Hono();
  const guarded = api(client);
  const files = serveStatic({ root: packageFile("dist/web") });
  const noRoute = (c: Context): never => {
    throw new UserError("not_found", `There is no route ${c.req.method} ${c.req.path}. See /openapi.json.`);
  };

  app.onError(failure);
  app.use(secureHeaders({ contentSecurityPolicy: POLICY, strictTransportSecurity: false }));
  app.use(async (c, next) => {
    await next();
    // The build names each asset after its content.
    const lasts = c.res.ok && c.req.path.startsWith("/assets/");
    c.res.headers.set("cache-control", lasts ? "max-age=31536000, immutable" : "no-store");
  });
  app.get("/health", (c) => c.json({ status: "healthy", service: PACKAGE.name }));

  app.use(sameSiteOnly(allowedHosts));
  app.get("/", files, noRoute);
  app.get("/assets/*", files, noRoute);

  app.post(`${BROWSER_PATH}/sign-in`, signIn(credentials));
  app.use(`${BROWSER_PATH}/*`, signedInOnly(credentials));
  app.route(BROWSER_PATH, guarded).all(`${BROWSER_PATH}/*`, noRoute);

  app.use(bearerOnly(credentials));
  return app.route("/", guarded).all("*", noRoute);
}

function failure(error: unknown, c: Context): Response {
  const status =
    error instanceof HTTPException ? error.status : STATUS_OF[error instanceof UserError ? error.code : "internal"];
  return c.json({ status: "error", error: messageOf(error) }, status);
}
