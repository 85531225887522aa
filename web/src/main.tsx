import "./styles/index.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { Router } from "wouter";
import { useHashLocation } from "wouter/use-hash-location";
import { queries, signIn } from "./data/api.ts";
import { App } from "./shell/app.tsx";

/** Uses the code of the link that `csa ui` prints, and takes it out of the address bar. */
async function followLink(): Promise<Error | undefined> {
  const code = /^#code=(.+)/.exec(location.hash)?.[1];
  if (!code) return undefined;
  location.replace("#/");
  return signIn(code).catch((error) => error);
}

addEventListener("hashchange", followLink);

const linkFailure = await followLink();
createRoot(document.getElementById("root") as HTMLElement).render(
  <QueryClientProvider client={queries}>
    <Router hook={useHashLocation}>
      <App linkFailure={linkFailure} />
    </Router>
  </QueryClientProvider>,
);
