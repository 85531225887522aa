// The pieces that pages are laid out with.
import { CircleCheck, CircleMinus, CircleX, Menu, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";

export function PageHeader(props: {
  title: string;
  badge?: ReactNode;
  about?: ReactNode;
  children?: ReactNode;
}): ReactNode {
  return (
    <header className="page-header">
      <Link href="/agents" className="button quiet icon narrow-only" aria-label="Menu and agents">
        <Menu />
      </Link>
      <div className="titles">
        <div>
          <h1>{props.title}</h1>
          {props.badge}
        </div>
        {props.about && <p>{props.about}</p>}
      </div>
      {props.children}
    </header>
  );
}

export function PageBody({ wide, children }: { wide?: boolean; children: ReactNode }): ReactNode {
  return (
    <div className="page-body" tabIndex={0}>
      <div className={wide ? "column stack wide" : "column stack"}>{children}</div>
    </div>
  );
}

export function Section(props: { title: string; count?: number; action?: ReactNode; children: ReactNode }): ReactNode {
  return (
    <section className="section">
      <header>
        <h2>
          {props.title} {props.count !== undefined && <span className="muted">{props.count}</span>}
        </h2>
        {props.action}
      </header>
      {props.children}
    </section>
  );
}

/** Those without a value are left out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }): ReactNode {
  return (
    <dl className="card facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          Boolean(value) && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

const OUTCOMES = {
  success: <CircleCheck className="good" role="img" aria-label="Passed" />,
  failed: <CircleX className="bad" role="img" aria-label="Failed" />,
  partial: <TriangleAlert className="warn" role="img" aria-label="Partly done" />,
  skipped: <CircleMinus className="muted" role="img" aria-label="Not done" />,
};

/** A row of a `card` list: something that was checked or tried, and how that went. */
export function Finding(props: { outcome: keyof typeof OUTCOMES; name: string; children: ReactNode }): ReactNode {
  return (
    <li className="finding">
      {OUTCOMES[props.outcome]}
      <div>
        <h3>{props.name}</h3>
        {props.children}
      </div>
    </li>
  );
}

/** With `following`, its end stays in view as it grows. */
export function Output({ title, text, following }: { title?: string; text: string; following?: boolean }): ReactNode {
  return (
    <figure className="output">
      {title && <figcaption>{title}</figcaption>}
      <pre tabIndex={0} className={following ? "following" : undefined}>
        <span className={text ? undefined : "muted"}>{text || "(empty)"}</span>
      </pre>
    </figure>
  );
}
