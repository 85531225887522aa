const TIME = { hour: "numeric", minute: "2-digit" } as const;
const DAY = { month: "short", day: "numeric" } as const;
const time = new Intl.DateTimeFormat(undefined, TIME);
const day = new Intl.DateTimeFormat(undefined, DAY);
const dayAndTime = new Intl.DateTimeFormat(undefined, { ...DAY, ...TIME });

export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;

export function clockTime(at: string | number, now = Date.now()): string {
  const date = new Date(at);
  return (date.toDateString() === new Date(now).toDateString() ? time : dayAndTime).format(date);
}

export function timeSince(at: string, now: number): string {
  const minutes = Math.floor((now - Date.parse(at)) / 60_000);
  if (minutes < 1) return "now";
  if (minutes < 60) return `${minutes}m`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)}h`;
  return minutes < 7 * 24 * 60 ? `${Math.floor(minutes / (24 * 60))}d` : day.format(new Date(at));
}

export function dollars(amount: number): string {
  return `$${amount.toFixed(amount > 0 && amount < 0.01 ? 4 : 2)}`;
}

export function bytes(size: number): string {
  const power = Math.min(3, Math.floor(Math.log2(size || 1) / 10));
  return `${Number((size / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** A reply's opening prose on one line, without the commonest marks of Markdown. */
export function gistOf(markdown: string): string {
  const prose = markdown.split(/^(?:```|\|)/m)[0]?.trim() || markdown;
  return prose.replace(/^(?:#+|>|[-*]) +|\*\*(\S.*?)\*\*|`+/gm, "$1").replace(/\s+/g, " ");
}
