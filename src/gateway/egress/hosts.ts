// Hosts as users write them: in `network`, in `allow_private_hosts` and in services' URLs.
import { UserError } from "../../lib/errors.ts";

/** `host` is spelled as in a URL: in lower case and ASCII, with an IPv6 address in brackets. */
export interface Destination {
  host: string;
  port: number;
}

interface HostRule {
  host: string;
  port?: number;
  /** Written `*.host`: the names under it, and not itself. */
  wildcard: boolean;
}

export function destinationOf(url: URL): Destination {
  return { host: url.hostname.replace(/\.$/, ""), port: Number(url.port) || (url.protocol === "https:" ? 443 : 80) };
}

/** A service's address from the settings. `variable` names the setting in the error. */
export function serviceUrl(value: string, variable: string): URL {
  const url = URL.parse(value);
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url;
  throw new UserError("invalid", `${variable} must be a URL that starts with https:// and holds no password.`);
}

/** Reads `host`, `host:port` or `*.host`. The URL parser gives every spelling of a name or address one form. */
export function parseHostRule(text: string): HostRule | undefined {
  const written = text.trim().replace(/^[\da-f]*:[\da-f]*:[\da-f:.]*$/i, "[$&]");
  const [, wildcard, name, port] = /^(\*?\.)?(\[.+\]|[^\s/\\?#@:*,%]+)(?::(\d{1,5}))?$/.exec(written) ?? [];
  const url = name === undefined ? null : URL.parse(`http://${name}`);
  if (!url || Number(port) === 0 || Number(port) > 65535) return undefined;
  const { host } = destinationOf(url);
  if (host.length > 253 || !/^(\[.+\]|[\w-]+(\.[\w-]+)*)$/.test(host)) return undefined;
  return { host, port: port ? Number(port) : undefined, wildcard: Boolean(wildcard) };
}

/** With `subdomains`, a plain name covers the names under it too. */
export function listed(entries: readonly string[], { host, port }: Destination, subdomains: boolean): boolean {
  return entries.some((entry) => {
    const rule = parseHostRule(entry);
    if (!rule || (rule.port ?? port) !== port) return false;
    return host === rule.host ? !rule.wildcard : (subdomains || rule.wildcard) && host.endsWith(`.${rule.host}`);
  });
}
