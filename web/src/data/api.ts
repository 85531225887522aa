// Calls to the console's server. src/web/access.ts explains the key in their path.
import { QueryClient, type UseQueryOptions, type UseQueryResult, useQuery } from "@tanstack/react-query";
import type { InputOf, OperationName, OutputOf } from "../../../src/host/operations/index.ts";
import { store } from "./store.ts";

const KEY_ITEM = "csa.key";

export const signedIn = store(localStorage.getItem(KEY_ITEM) !== null);

/** The server is often on this very machine, so being offline is no reason to wait. */
export const queries = new QueryClient({
  defaultOptions: { queries: { retry: false, networkMode: "always" }, mutations: { networkMode: "always" } },
});

/** For a query that costs something, and so is not repeated merely because the tab or the connection came back. */
export const ON_DEMAND = { refetchOnWindowFocus: false, refetchOnReconnect: false, meta: { onDemand: true } };

export function apiUrl(path: string): string {
  return `browser/${localStorage.getItem(KEY_ITEM)}/${path}`;
}

/** `secret` is the token, or the code of the printed link. */
export async function signIn(secret: string): Promise<void> {
  const random = Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0"));
  const key = localStorage.getItem(KEY_ITEM) ?? random.join("");
  await checked(
    await send(`browser/${key}/sign-in`, { method: "POST", headers: { authorization: `Bearer ${secret}` } }),
  );
  localStorage.setItem(KEY_ITEM, key);
  signedIn.set(true);
}

export async function request(path: string, init?: RequestInit): Promise<Response> {
  const response = await send(apiUrl(path), init);
  if (response.status === 401) signedIn.set(false);
  return checked(response);
}

export async function call<Name extends OperationName>(
  name: Name,
  input: InputOf<Name>,
  signal?: AbortSignal,
): Promise<OutputOf<Name>> {
  return (await request(`api/${name}`, { method: "POST", body: JSON.stringify(input), signal })).json();
}

/** Repeats a call for as long as it answers that the work goes on. */
export async function finished<Result extends { status: string }>(
  attempt: () => Promise<Result>,
): Promise<Extract<Result, { status: "success" }>> {
  const result = await attempt();
  return result.status === "running" ? finished(attempt) : (result as never);
}

export function useOperation<Name extends OperationName>(
  name: Name,
  input: InputOf<Name>,
  options: Omit<UseQueryOptions<OutputOf<Name>>, "queryKey"> = {},
): UseQueryResult<OutputOf<Name>> {
  return useQuery({ queryKey: [name, input], queryFn: ({ signal }) => call(name, input, signal), ...options });
}

function send(url: string, init?: RequestInit): Promise<Response> {
  return fetch(url, init).catch((cause) => {
    throw new Error("The console's server does not answer. Is csa ui still running?", { cause });
  });
}

async function checked(response: Response): Promise<Response> {
  if (response.ok) return response;
  const failure = await response.json().catch(() => ({}));
  throw new Error(failure.error ?? `The server answered ${response.status}.`);
}
