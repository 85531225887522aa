import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import logo from "../../icon.svg";
import { signIn } from "../data/api.ts";
import { Notice } from "../ui/states.tsx";

export function SignIn({ linkFailure }: { linkFailure?: Error }): ReactNode {
  const attempt = useMutation({ mutationFn: signIn });
  const failure = attempt.isIdle ? linkFailure : attempt.error;
  return (
    <main className="sign-in">
      <form className="card" action={(fields) => attempt.mutate(String(fields.get("token")).trim())}>
        <img src={logo} alt="" />
        <h1>Sign in to Strands Agents</h1>
        <p className="muted">
          Open the link that <code>csa ui</code> printed, or paste the token.
        </p>
        <label className="field">
          <span>Token</span>
          <input name="token" type="password" autoComplete="current-password" required />
          <small>
            It is in <code>console.token</code> in the data directory, unless <code>CONTAINERIZED_AGENTS_TOKEN</code>{" "}
            sets it.
          </small>
        </label>
        {failure && <Notice tone="bad">{failure.message}</Notice>}
        <button type="submit" className="button primary" disabled={attempt.isPending}>
          Sign in
        </button>
      </form>
    </main>
  );
}
