export interface DiffLine {
  kind: "added" | "removed" | "same" | "hunk";
  /** Its place in the patch. */
  index: number;
  before?: number;
  after?: number;
  text: string;
}

/** One patch for each file, in git's order. Git writes two under one header for a file that became a link. */
export function patchesOf(diff: string): string[] {
  const pieces = diff.split(/(?<=\n)(?=diff --git )/).filter(Boolean);
  return Array.from(Map.groupBy(pieces, (piece) => piece.slice(0, piece.indexOf("\n"))).values(), (same) =>
    same.join(""),
  );
}

export function linesOf(patch: string): DiffLine[] {
  const lines: DiffLine[] = [];
  let [before, after, inHunk] = [0, 0, false];
  for (const [index, line] of patch.split("\n").entries()) {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    const text = line.slice(1);
    if (hunk) {
      [before, after, inHunk] = [Number(hunk[1]), Number(hunk[2]), true];
      lines.push({ kind: "hunk", index, text: line });
    } else if (!inHunk || line.startsWith("diff ")) inHunk = false;
    else if (line[0] === "+") lines.push({ kind: "added", index, after: after++, text });
    else if (line[0] === "-") lines.push({ kind: "removed", index, before: before++, text });
    else if (line[0] === " ") lines.push({ kind: "same", index, before: before++, after: after++, text });
    else if (line[0] === "\\") lines.push({ kind: "hunk", index, text: text.trim() });
  }
  return lines;
}
