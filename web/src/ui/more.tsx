import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from "react";

/** The end of a list that goes on. Scrolling to it does what pressing it does. */
export function More({ onReach, children }: { onReach(): void; children: ReactNode }): ReactNode {
  const button = useRef<HTMLButtonElement>(null);
  const reach = useEffectEvent(onReach);
  useEffect(() => {
    const observer = new IntersectionObserver((seen) => seen.at(-1)?.isIntersecting && reach());
    if (button.current) observer.observe(button.current);
    return () => observer.disconnect();
  }, []);
  return (
    <button type="button" className="button quiet more" ref={button} onClick={onReach}>
      {children}
    </button>
  );
}

/** Draws a long list a part at a time, as the reader gets to it. */
export function Gradually<Item>(props: {
  items: Item[];
  step?: number;
  children(shown: Item[]): ReactNode;
}): ReactNode {
  const { items, step = 50 } = props;
  const [count, setCount] = useState(step);
  return (
    <>
      {props.children(items.slice(0, count))}
      {count < items.length && (
        <More key={count} onReach={() => setCount(count + step)}>
          Show more
        </More>
      )}
    </>
  );
}
