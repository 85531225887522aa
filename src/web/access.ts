// Who may call: a program with the token, or a browser that has signed in.
//
// Browsers send a host's cookies to all its ports, where containers may listen. So a page makes up a key, keeps it in
// its own origin's storage, and calls the API under /browser/<key>/. Its cookie is scoped to that path, and a server on
// another port, which cannot learn the key, is never sent the cookie.
import { isIP } from "node:net";
import type { Context, Handler, MiddlewareHandler } from "hono";
import { getCookie } from "hono/cookie";
import { HTTPException } from "hono/http-exception";
import { isToken } from "../lib/token.ts";
import type { Credentials } from "./credentials.ts";

export const BROWSER_PATH = "/browser/:key{[0-9a-f]{32}}";
const COOKIE = "csa_console";
const COOKIE_SECONDS = 90 * 24 * 3600;

/** Refuses what another site's page sends, whether from its own origin or through a name that it has rebound. */
export function sameSiteOnly(allowedHosts: string[]): MiddlewareHandler {
  const names = allowedHosts.map((name) => name.toLowerCase());
  return (c, next) => {
    const { hostname, host } = new URL(c.req.url);
    const isAddress = isIP(hostname.replace(/^\[|\]$/g, "")) !== 0;
    if (!isAddress && hostname !== "localhost" && !names.includes(hostname) && !names.includes(host)) {
      const message = `The host name ${hostname} is not allowed. If it is yours, add --allow-host ${hostname}.`;
      throw new HTTPException(403, { message });
    }
    const origin = c.req.header("origin");
    if (origin !== undefined && ![host, ...names].includes(URL.parse(origin)?.host ?? "")) {
      throw new HTTPException(403, { message: `Pages from ${origin} may not use this server.` });
    }
    return next();
  };
}

export function bearerOnly(credentials: Credentials): MiddlewareHandler {
  return (c, next) => {
    if (credentials.accepts(bearerOf(c))) return next();
    c.header("www-authenticate", "Bearer");
    const message =
      "Send the token as `Authorization: Bearer <token>`. " +
      "It is CONTAINERIZED_AGENTS_TOKEN, or else in console.token in the data directory.";
    throw new HTTPException(401, { message });
  };
}

export function signedInOnly(credentials: Credentials): MiddlewareHandler {
  return (c, next) => {
    if (isToken(getCookie(c, COOKIE), credentials.cookieFor(c.req.param("key") ?? ""))) return next();
    throw new HTTPException(401, { message: "This browser is not signed in." });
  };
}

export function signIn(credentials: Credentials): Handler {
  return (c) => {
    if (!credentials.acceptsForSignIn(bearerOf(c))) {
      throw new HTTPException(401, { message: "That is not this console's token, or the link has expired." });
    }
    const secure = c.req.header("origin")?.startsWith("https:") ? "; Secure" : "";
    const cookie = credentials.cookieFor(c.req.param("key") ?? "");
    // With no Path, a browser takes this request's folder, which stays right under a proxy's prefix.
    c.header("set-cookie", `${COOKIE}=${cookie}; Max-Age=${COOKIE_SECONDS}; HttpOnly; SameSite=Strict${secure}`);
    return c.json({ status: "success" });
  };
}

function bearerOf(c: Context): string | undefined {
  return /^Bearer +(.+)$/i.exec(c.req.header("authorization") ?? "")?.[1];
}
