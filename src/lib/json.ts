import { getNodeValue, parseTree, printParseErrorCode, visit } from "jsonc-parser";
import { UserError } from "./errors.ts";

const MAX_DEPTH = 100;

/** Parses JSON that a person wrote, with comments and trailing commas. Errors start with `what`, and quote no value. */
export function parseJson(text: string, what: string): unknown {
  const options = { allowTrailingComma: true };
  const refuse = (problem: string, line: number) => {
    throw new UserError("invalid", `${what} is not valid JSON: ${problem} on line ${line + 1}.`);
  };
  // The keys of each open object or array. Of a key given twice, JSON would silently keep the last.
  const open: Set<string>[] = [];
  const begin = (_offset: number, _length: number, line: number) => {
    if (open.push(new Set()) > MAX_DEPTH) refuse(`it nests more than ${MAX_DEPTH} levels`, line);
  };
  visit(
    text,
    {
      onObjectBegin: begin,
      onArrayBegin: begin,
      onObjectEnd: () => open.pop(),
      onArrayEnd: () => open.pop(),
      onObjectProperty(key, _offset, _length, line) {
        if (open.at(-1)?.has(key)) refuse(`${JSON.stringify(key)} is given twice`, line);
        open.at(-1)?.add(key);
      },
      onError: (code, _offset, _length, line) =>
        refuse(
          printParseErrorCode(code)
            .replace(/\B[A-Z]/g, " $&")
            .toLowerCase(),
          line,
        ),
    },
    options,
  );
  const tree = parseTree(text, [], options);
  return tree && getNodeValue(tree);
}
