import { messageOf } from "../../lib/errors.ts";
import { Capture, SHOWN_BYTES } from "../output.ts";
import type { Scratch } from "../scratch.ts";
import { imagePart } from "./images.ts";
import { type Outcome, withNote } from "./tool.ts";

/** Leaves room for the notes that a tool adds to output which it has cut itself. */
const MAX_TEXT_LENGTH = SHOWN_BYTES + 2000;
/** So many of the largest images still fit in a frame. */
const MAX_IMAGES = 5;

/** Makes any tool's outcome something that every provider takes: bounded, well-formed and never blank. */
export function fitOutcome({ status, content }: Outcome, notes: string[], scratch: Scratch): Outcome {
  const images: Outcome["content"] = [];
  const texts: string[] = [];
  for (const part of content) {
    try {
      if (!("image" in part)) texts.push("text" in part ? part.text : JSON.stringify(part.json));
      else if (images.length < MAX_IMAGES) images.push(imagePart(Buffer.from(part.image.source.bytes, "base64")));
      else throw new Error(`A result holds at most ${MAX_IMAGES} images.`);
    } catch (error) {
      texts.push(`[Part of the result was left out. ${messageOf(error)}]`);
    }
  }
  const text = notes.reduce(withNote, cut(texts.join("\n").toWellFormed(), scratch));
  if (text.trim()) return { status, content: [{ text }, ...images] };
  return { status, content: images.length > 0 ? images : [{ text: "(no output)" }] };
}

function cut(text: string, scratch: Scratch): string {
  if (text.length <= MAX_TEXT_LENGTH) return text;
  const capture = new Capture(scratch);
  capture.write(Buffer.from(text));
  return capture.text();
}
