import { type PointerEvent, type ReactNode, useState } from "react";
import { clockTime } from "./format.ts";

interface Props {
  name: string;
  /** Times and the running total at each, in order. */
  points: [number, number][];
  format(value: number): string;
}

/** A total that rises in steps. Pointing at it reads off a value. */
export function Chart({ name, points, format }: Props): ReactNode {
  const [pointed, setPointed] = useState<[number, number]>();
  const [start = 0] = points[0] ?? [];
  const [end = 0, total = 0] = points.at(-1) ?? [];
  const top = roundUp(total);
  // The last step gets a little width of its own.
  const x = (time: number): number => ((time - start) / (end - start || 1)) * 98;
  const y = (value: number): number => 100 - (value / top) * 100;
  const line = `M0 100${points.map(([time, value]) => `H${x(time)}V${y(value)}`).join("")}H100`;

  function onPointerMove({ currentTarget, clientX }: PointerEvent): void {
    const { left, width } = currentTarget.getBoundingClientRect();
    setPointed(points.findLast(([time]) => x(time) <= ((clientX - left) / width) * 100));
  }

  const summary = `${name}: ${format(total)} between ${clockTime(start)} and ${clockTime(end)}`;
  return (
    <div className="card chart" role="img" aria-label={summary}>
      <div className="scale">
        <span>{format(top)}</span>
        <span>{format(top / 2)}</span>
        <span>{format(0)}</span>
      </div>
      <svg
        viewBox="0 0 100 100"
        preserveAspectRatio="none"
        aria-hidden="true"
        onPointerMove={onPointerMove}
        onPointerLeave={() => setPointed(undefined)}
      >
        <path className="grid" d="M0 0H100M0 50H100M0 100H100" />
        <path className="area" d={`${line}V100Z`} />
        <path className="line" d={line} />
        {pointed && <path className="pointer" d={`M${x(pointed[0])} 0V100`} />}
      </svg>
      <div className="times">
        <span>{clockTime(start)}</span>
        {pointed && (
          <b>
            {format(pointed[1])} at {clockTime(pointed[0])}
          </b>
        )}
        <span>{clockTime(end)}</span>
      </div>
    </div>
  );
}

/** To a number whose half is round too. */
function roundUp(value: number): number {
  if (value <= 0) return 1;
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 2, 3, 4, 6, 8].find((step) => step * unit >= value) ?? 10);
}
