import type { Dispatcher } from "undici";

const directFetch = globalThis.fetch;

/**
 * Makes this process's `fetch` follow the variables from `startProxy`. Node reads such variables only as it starts,
 * before the port is known.
 */
export function routeFetch({ http_proxy: proxy, no_proxy: noProxy }: Record<string, string>): void {
  let dispatcher: Promise<Dispatcher> | undefined;
  const proxiedFetch: typeof fetch = async (input, init) => {
    // Bundled, a CommonJS module has only its default export.
    dispatcher ??= import("undici").then(
      ({ default: { EnvHttpProxyAgent } }) =>
        new EnvHttpProxyAgent({ httpProxy: proxy, httpsProxy: proxy, noProxy, proxyTunnel: false }),
    );
    return directFetch(input, { dispatcher: (await dispatcher) as never, ...init });
  };
  globalThis.fetch = proxy ? proxiedFetch : directFetch;
}
