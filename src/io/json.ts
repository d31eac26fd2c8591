import { Failure, refusal } from "../core/errors.js";
import { LIMITS } from "../core/limits.js";

/** Parses JSON from outside. Nesting is limited because picking values from it recurses. */
export function parseJson(text: string, subject = "the answer"): unknown {
  let data: unknown;
  try {
    data = JSON.parse(text);
  } catch {
    const hint = text.trim() === "" ? "it is empty" : text.trimStart().startsWith("<") ? "it looks like HTML" : "";
    throw new Failure(`${subject} is not JSON${hint && `: ${hint}`}`);
  }
  if (nestsDeeperThan(data, LIMITS.jsonDepth)) {
    throw refusal(`${subject} is nested deeper than the limit of ${LIMITS.jsonDepth}`);
  }
  return data;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function nestsDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => nestsDeeperThan(inner, levels - 1));
}

/** onshift's own JSON lines. A line that a crash or a full disk left half written is passed over. */
export function parseJsonLines<T>(text: string): T[] {
  return text.split("\n").flatMap((line) => {
    try {
      return line ? [JSON.parse(line) as T] : [];
    } catch {
      return [];
    }
  });
}
