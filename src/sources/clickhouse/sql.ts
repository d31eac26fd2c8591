import { refusal } from "../../core/errors.js";
import type { Scalar, WatchedEvent } from "../../core/event.js";
import { fillTemplate, mentionsEvent } from "../template.js";

const COMMENT = String.raw`--[^\n]*|//[^\n]*|#[ !][^\n]*|/\*.*?\*/`;
const STRING = String.raw`'(?:[^'\\]|\\.|'')*'`;
const QUOTED_NAME = String.raw`"(?:[^"\\]|\\.)*"|\x60(?:[^\x60\\]|\\.)*\x60`;
const PLACEHOLDER = String.raw`\{\{\s*event\.\w+\s*\}\}`;
const PIECE = RegExp([COMMENT, STRING, QUOTED_NAME, PLACEHOLDER].join("|"), "gs");

const isComment = (piece: string) => /^[-/#]/.test(piece);

/** A string constant that holds nothing that could end it. */
export function literal(value: Scalar): string {
  if (typeof value !== "string") return `(${value})`;
  const escaped = value.replace(/[^\w .:-]/gu, (character) =>
    Buffer.from(character).toString("hex").replace(/../g, "\\x$&"),
  );
  return `'${escaped}'`;
}

/** Drops comments, a closing semicolon and a FORMAT clause, so that one's own can follow. */
export function bare(sql: string): string {
  return sql
    .replace(PIECE, (piece) => (isComment(piece) ? " " : piece))
    .trimEnd()
    .replace(/;+$/, "")
    .replace(/\sformat\s+\w+\s*$/i, "");
}

/** Puts `bind(value)` in the place of each `{{event.field}}`. One inside quotes is joined to the rest of its string. */
export function bindEvent(sql: string, event: WatchedEvent | undefined, bind: (value: Scalar) => string): string {
  return sql.replace(PIECE, (piece) => {
    if (isComment(piece) || !mentionsEvent(piece)) return piece;
    if (piece.startsWith("{")) return fillTemplate(piece, event, bind);
    if (!piece.startsWith("'")) throw refusal("an event's field can be a value in SQL, but not part of a name");
    const parts = piece
      .slice(1, -1)
      .split(RegExp(`(${PLACEHOLDER})`))
      .filter(Boolean)
      .map((part) => (mentionsEvent(part) ? fillTemplate(part, event, (value) => bind(String(value))) : `'${part}'`));
    return parts.length === 1 ? parts.join() : `concat(${parts.join(", ")})`;
  });
}

function skeleton(sql: string): string {
  return sql.replace(PIECE, (piece) => (isComment(piece) ? " " : /^['{]/.test(piece) ? "''" : piece));
}

const NAME = String.raw`(?:\w+|${QUOTED_NAME})`;
const TABLE = String.raw`${NAME}(?:\.${NAME})?`;
const TABLES = RegExp(String.raw`\b(?:from|join)\s+(${TABLE}(?:(?:\s+as)?(?:\s+\w+)?\s*,\s*${TABLE})*)`, "gi");

/** The tables that a query reads, without their database: `logs` and `default.logs` are one measurement. */
export function tablesIn(sql: string): string[] {
  const text = skeleton(sql).replace(/\b(?:extract|substring|trim)\s*\([^()]*?\bfrom\b|\barray\s+join\b/gi, "(");
  const own = [...text.matchAll(/(\w+)\s+as\s*\(\s*select\b/gi)].map(([, name]) => name);
  const names = [...text.matchAll(TABLES)]
    .flatMap(([, list = ""]) => list.split(","))
    .map((table) => /([^.\s]*)(?:\s|$)/.exec(table.trim().replace(/["`]/g, ""))?.[1] ?? "");
  const tables = names.filter((name) => !own.includes(name));
  return [...new Set(tables.length > 0 ? tables : names.length > 0 ? names : ["(no table)"])];
}

export function isGrouped(sql: string): boolean {
  let outer = skeleton(sql);
  for (let inner = ""; inner !== outer; ) [inner, outer] = [outer, outer.replace(/\([^()]*\)/g, "")];
  return /\bgroup\s+by\b/i.test(outer);
}

const REACHES_OUT =
  /\b(?:url|file|s3|gcs|oss|cosn|hdfs|remote|cluster|mysql|postgresql|mongodb|redis|sqlite|jdbc|odbc|hive|hudi|executable|arrowFlight|azureBlobStorage|(?:iceberg|deltaLake|paimon)\w*)(?:Cluster|Secure|AllReplicas)?\s*\(/i;

/** For SQL that a model wrote. The server's read-only mode is the guard; this also keeps it from calling elsewhere. */
export function assertPlainSelect(sql: string): void {
  const text = skeleton(bare(sql));
  if (!/^[\s(]*(?:select|with|describe|desc|show)\b/i.test(text) || text.includes(";")) {
    throw refusal("only a single SELECT, DESCRIBE or SHOW can be run");
  }
  // Quoted function names, $$ strings, curly quotes and nested comments could hide a call from the test above.
  if (REACHES_OUT.test(text) || /["`]\s*\(|[$#\u0080-\uffff]|\*\/|\bsettings\b|\binto\s+outfile\b/i.test(text)) {
    throw refusal("the query must read this source's tables, in plain SQL: no table functions and no SETTINGS");
  }
}
