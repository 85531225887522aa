// An image that a provider refuses would stay in the conversation and fail every later call, so each is checked first.
import { imageMeta } from "image-meta";
import type { Outcome } from "./tool.ts";

type Part = Outcome["content"][number];

/** The strictest provider's limits: 5 MB as base64, and 8,000 pixels a side. */
export const MAX_IMAGE_BYTES = 3_750_000;
const MAX_PIXELS = 8000;
const FORMATS = { png: "png", jpg: "jpeg", gif: "gif", webp: "webp" } as const;

/** The image, with the format that its bytes really have. Throws if a model cannot take it. */
export function imagePart(bytes: Buffer): Part {
  if (bytes.length > MAX_IMAGE_BYTES) throw new Error("The image is larger than 3.75 MB. Scale it down first.");
  const { type, width = 0, height = 0 } = measure(bytes);
  const format = FORMATS[type as keyof typeof FORMATS];
  if (!format || !width || !height) throw new Error("The image is not a valid PNG, JPEG, GIF or WebP.");
  if (Math.max(width, height) > MAX_PIXELS) {
    throw new Error(`The image is ${width} by ${height} pixels. Scale it down to ${MAX_PIXELS} a side or less.`);
  }
  return { image: { format, source: { bytes: bytes.toString("base64") } } };
}

function measure(bytes: Buffer): Partial<ReturnType<typeof imageMeta>> {
  try {
    return imageMeta(bytes);
  } catch {
    return {};
  }
}

/** An image from a third party, in the base64 that `fitOutcome` goes on to check. */
export const uncheckedImage = (bytes: string): Part => ({ image: { format: "png", source: { bytes } } });
