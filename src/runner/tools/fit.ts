import { resultText } from "../../protocol/blocks.ts";
import { Capture, SHOWN_BYTES } from "../output.ts";
import type { Scratch } from "../scratch.ts";
import type { Outcome } from "./tool.ts";

/** Leaves room for the notes that a tool adds to output which it has cut itself. */
const MAX_TEXT_LENGTH = SHOWN_BYTES + 2000;

/** Makes any tool's outcome something that every provider takes: bounded, well-formed and never blank. */
export function fitOutcome({ status, content }: Outcome, scratch: Scratch): Outcome {
  const images = content.filter((part) => "image" in part);
  const rest = content.filter((part) => !("image" in part));
  let text = resultText({ toolUseId: "", status, content: rest }).toWellFormed();
  if (text.length > MAX_TEXT_LENGTH) {
    const capture = new Capture(scratch);
    capture.write(Buffer.from(text));
    text = capture.text();
  }
  if (text.trim()) return { status, content: [{ text }, ...images] };
  return { status, content: images.length > 0 ? images : [{ text: "(no output)" }] };
}
