import { UserError } from "../lib/errors.ts";
import type { Finding, IncidentResult } from "./schema.ts";

/** A quotation in backticks, which cites nothing, or a citation: `[2]`, `[1, 3]`, `receipts 1 and 2`. */
const QUOTE_OR_CITATION =
  /`[^`]*`|(\[(?:[\d ,;#–-]|receipts?|and)+\]|\breceipt #?\d+|\breceipts #?\d+(?:(?:,|,? and) #?\d+)*)/gi;

/** Reads a model's answer as one finding a line. Throws unless every citation is of a receipt that exists. */
export function parseFindings(answer: string, { receipts }: IncidentResult): Finding[] {
  const findings = answer
    .split("\n")
    .map((line) => line.trim().replace(/^([-*•]|\d+\.) +/, ""))
    .filter((text) => text !== "")
    .map((text) => ({ text, receipts: citedIn(text) }));
  const cited = findings.flatMap((finding) => finding.receipts);
  const unknown = cited.find((number) => !receipts[number - 1]);
  if (unknown !== undefined) {
    throw new UserError(
      "invalid",
      `The findings cite receipt ${unknown}, which does not exist: the last one is ${receipts.length}.`,
    );
  }
  if (cited.length === 0) throw new UserError("invalid", "The findings cite no receipt.");
  return findings;
}

function citedIn(text: string): number[] {
  const numbers = [...text.matchAll(QUOTE_OR_CITATION)].flatMap(([, citation]) => citation?.match(/\d+/g) ?? []);
  return [...new Set(numbers.map(Number))];
}
