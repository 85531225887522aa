export interface Limits {
  head: number;
  tail: number;
}

/** Replaces each secret's value with its name. */
export class Redactor {
  readonly longest: number;
  private readonly names: Map<string, string>;
  private readonly pattern?: RegExp;

  constructor(secrets: [name: string, value: string][]) {
    this.names = new Map(secrets.map(([name, value]) => [value, name]));
    const values = [...this.names.keys()].sort((a, b) => b.length - a.length);
    this.longest = values[0]?.length ?? 0;
    const escaped = values.map((value) => value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
    if (values.length > 0) this.pattern = new RegExp(escaped.join("|"), "g");
  }

  redact(text: string): string {
    return this.pattern ? text.replace(this.pattern, (value) => `[redacted ${this.names.get(value)}]`) : text;
  }
}

/** Keeps the start and the end of an output of any size. */
export class Output {
  private head = "";
  private tail = "";
  private length = 0;

  constructor(
    private readonly limits: Limits,
    private readonly redactor = new Redactor([]),
  ) {}

  add(text: string): void {
    const { longest } = this.redactor;
    const room = this.limits.head + longest - this.head.length;
    this.head += text.slice(0, room);
    this.tail = (this.tail + text.slice(room)).slice(-(this.limits.tail + longest));
    this.length += text.length;
  }

  text(): string {
    const { redactor, head, tail, length } = this;
    if (length === head.length + tail.length) return redactor.redact(head + tail);
    // A cut may fall inside a secret, so a margin as long as the longest goes from each side of it.
    const redactedHead = redactor.redact(head);
    const start = redactedHead.slice(0, Math.max(0, redactedHead.length - redactor.longest));
    const end = redactor.redact(tail).slice(redactor.longest);
    const note = `[About ${length - start.length - end.length} characters left out. Redirect to a file to read them.]`;
    return `${start.replace(/\p{Surrogate}$/u, "")}\n${note}\n${end.replace(/^\p{Surrogate}/u, "")}`;
  }
}
