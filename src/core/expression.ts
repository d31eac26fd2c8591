import { Environment } from "@marcbachmann/cel-js";
import { describeError } from "./errors.js";
import type { Scalar } from "./event.js";
import { cellName, type Reading, type Readings } from "./reading.js";

export type Outcome = { value: Scalar } | { absent: string } | { unknown: string };

/** An expression over signals, in the Common Expression Language. */
export interface Expression {
  text: string;
  /** The signals that it names, as `source.name`. A bare name means `derived.name`. */
  signals: string[];
  evaluate(readings: Readings): Outcome;
}

interface Node {
  op: string;
  args: unknown;
}

const ARITHMETIC: Record<string, (a: number, b: number) => number> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "%": (a, b) => a % b,
};
const COMPREHENSIONS = new Set(["all", "exists", "exists_one", "filter", "map"]);

let environment: Environment | undefined;

/** Signals are doubles and people write `a - 1`, so whole and decimal numbers have to mix. */
function createEnvironment(): Environment {
  const created = new Environment({ unlistedVariablesAreDyn: true });
  for (const [symbol, apply] of Object.entries(ARITHMETIC)) {
    const mixed = (a: number | bigint, b: number | bigint) => apply(Number(a), Number(b));
    created
      .registerOperator(`double ${symbol} int: double`, mixed)
      .registerOperator(`int ${symbol} double: double`, mixed);
  }
  created.registerFunction("abs(dyn): double", (value: number | bigint) => Math.abs(Number(value)));
  for (const name of ["min", "max"] as const) {
    created.registerFunction(`${name}(dyn, dyn): double`, (a: number, b: number) => Math[name](Number(a), Number(b)));
  }
  return created;
}

/** Throws an Error that says what is wrong with `text`. */
export function parseExpression(text: string): Expression {
  environment ??= createEnvironment();
  let program: ReturnType<Environment["parse"]>;
  try {
    program = environment.parse(withDecimalDivision(text));
    const { error } = program.check();
    if (error) throw error;
  } catch (error) {
    const hint = /\b(and|or|not)\b|[^=!<>]=[^=]/i.test(text)
      ? ". Write && for and, || for or, ! for not and == for equals"
      : "";
    throw new Error(firstLine(error) + hint, { cause: error });
  }
  const paths = namedPaths(program.ast, new Set());
  const signals = [...new Set(paths.map(([first, second]) => (second ? `${first}.${second}` : `derived.${first}`)))];
  const cells = paths.flatMap(([source, name, row, column]) =>
    row === undefined ? [] : [cellName({ of: `${source}.${name}`, row, column })],
  );

  function evaluate(readings: Readings): Outcome {
    const inputs: Reading[] = [];
    for (const name of signals) {
      const reading = readings.get(name);
      if (!reading) return { unknown: `there is no signal ${name}` };
      if (reading.unknown !== undefined) return { unknown: `${name} is unknown` };
      inputs.push(reading);
    }
    try {
      return toOutcome(program(scopeOf(inputs, readings)));
    } catch (error) {
      const absent = [...signals, ...cells].find((name) => (readings.get(name)?.value ?? null) === null);
      return absent ? { absent: `${absent} is absent` } : { unknown: firstLine(error) };
    }
  }
  return { text, signals, evaluate };
}

/** CEL divides whole numbers as whole numbers, so `1 / 2` would be 0. Multiplying by 1.0 first binds the same way. */
function withDecimalDivision(text: string): string {
  return text.replace(/"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\/\/.*|\//g, (part) => (part === "/" ? "* 1.0 /" : part));
}

function toOutcome(result: unknown): Outcome {
  const value = typeof result === "bigint" ? Number(result) : result;
  if (typeof value === "number") return Number.isFinite(value) ? { value } : { unknown: "division by zero" };
  if (typeof value === "boolean" || typeof value === "string") return { value };
  return { unknown: "it gives no number, text or boolean" };
}

/** Absent signals are left out, not set to null: `null != 1` would be true. `has(a.b)` tells them apart. */
function scopeOf(inputs: Reading[], readings: Readings): Record<string, unknown> {
  const scope: Record<string, unknown> = Object.create(null);
  for (const { name, value, table } of inputs) {
    const [source = "", signal = ""] = name.split(".");
    const fields = (scope[source] ??= new Map()) as Map<string, unknown>;
    if (value === null) continue;
    fields.set(signal, table ? rowsOf(name, readings) : value);
    if (source === "derived") scope[signal] ??= value;
  }
  return scope;
}

function rowsOf(table: string, readings: Readings): Map<string, unknown> {
  const rows = new Map<string, unknown>();
  for (const { cell, value } of readings.values()) {
    if (cell?.of !== table || value === null) continue;
    if (cell.column === undefined) rows.set(cell.row, value);
    else rows.set(cell.row, ((rows.get(cell.row) ?? new Map()) as Map<string, unknown>).set(cell.column, value));
  }
  return rows;
}

/** Every chain such as `db.queues["email"].depth`, as a list of its parts. */
function namedPaths(tree: unknown, bound: Set<string>): string[][] {
  if (Array.isArray(tree)) return tree.flatMap((branch) => namedPaths(branch, bound));
  if (typeof tree !== "object" || tree === null || !("op" in tree)) return [];
  const node = tree as Node;
  const path = pathOf(node);
  if (path) return bound.has(path[0] ?? "") ? [] : [path];
  if (node.op === "rcall") {
    const [method, , [variable]] = node.args as [string, Node, Node[]];
    if (COMPREHENSIONS.has(method)) return namedPaths(node.args, new Set([...bound, String(variable?.args)]));
  }
  return namedPaths(node.args, bound);
}

function pathOf(node: Node): string[] | undefined {
  if (node.op === "id") return [String(node.args)];
  if (node.op !== "." && node.op !== "[]") return undefined;
  const [parent, key] = node.args as [Node, string | Node];
  const part = typeof key === "string" ? key : key.op === "value" ? key.args : undefined;
  const path = pathOf(parent);
  return path && typeof part === "string" ? [...path, part] : undefined;
}

function firstLine(error: unknown): string {
  return describeError(error).split("\n")[0] ?? "";
}
