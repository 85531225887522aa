import { memo, type ReactNode } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import rehypeHighlight from "rehype-highlight";
import remarkGfm from "remark-gfm";
import { Boundary } from "./states.tsx";

/** Parsing more than this would hold up the page. */
const MAX_PARSED_CHARACTERS = 30_000;

/** Made once, since making it registers every language. */
const highlight = rehypeHighlight();
const HIGHLIGHTING = [() => highlight];

/** Paths in a workspace mean nothing to a browser, so only addresses on the web become links. */
function Link({ href = "", children }: { href?: string; children?: ReactNode }): ReactNode {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return children;
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

const components: Components = {
  a: Link,
  // Merely loading an image would send whatever its address holds, past the agent's network rules.
  img: ({ src, alt }) => <Link href={src}>[image{alt && `: ${alt}`}]</Link>,
  pre: ({ children }) => <pre tabIndex={0}>{children}</pre>,
  table: ({ children }) => <table tabIndex={0}>{children}</table>,
  input: ({ checked }) => <input type="checkbox" checked={checked} disabled aria-label={checked ? "done" : "to do"} />,
};

export const Markdown = memo(function Markdown({ text }: { text: string }): ReactNode {
  const plain = <p className="plain">{text}</p>;
  if (text.length > MAX_PARSED_CHARACTERS) return plain;
  return (
    <Boundary fallback={() => plain}>
      <div className="markdown">
        <ReactMarkdown remarkPlugins={[remarkGfm]} rehypePlugins={HIGHLIGHTING} components={components}>
          {text}
        </ReactMarkdown>
      </div>
    </Boundary>
  );
});

/** A file's text, coloured by its extension where that names a language. */
export function SourceCode({ path, text }: { path: string; text: string }): ReactNode {
  if (text.length > MAX_PARSED_CHARACTERS) return <pre>{text}</pre>;
  const longestRun = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longestRun + 1);
  const source = `${fence}${/\w*$/.exec(path)?.[0]}\n${text.replace(/\n$/, "")}\n${fence}`;
  return <ReactMarkdown rehypePlugins={HIGHLIGHTING}>{source}</ReactMarkdown>;
}
