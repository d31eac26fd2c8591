import type { Redact } from "../../core/redact.js";
import { oneLine } from "../../core/text.js";
import { isRecord } from "../../io/json.js";

export const LEVELS = ["error", "warning", "other"] as const;
export type Level = (typeof LEVELS)[number];

/** One record of a log, which may have spanned several lines. */
export interface Entry {
  level: Level;
  message: string;
  /** The record as it was written: what patterns are matched against. */
  raw: string;
}

export const LEVEL_NAMES = {
  error: "error|err|fatal|critical|crit|panic|emerg|emergency|alert|severe",
  warning: "warning|warn|wrn",
  other: "information|info|debug|trace|notice|log",
} as const;

export const EXCEPTION = String.raw`^(?:Uncaught )?[\w.$]*(?:Error|Exception)\b`;
export const TRACEBACK = String.raw`^Traceback \(most recent`;

/** The ways in which text names its level. Written for RE2 as well, because engines do the same counting. */
export const MARKERS: Record<Level, string> = {
  error: [named("error", "[56]0"), String.raw`^[EF]\d{4} |HTTP/[\d.]+" 5\d\d `, EXCEPTION, TRACEBACK].join("|"),
  warning: String.raw`${named("warning", "40")}|^W\d{4} `,
  other: String.raw`${named("other", "[123]0")}|^I\d{4} |HTTP/[\d.]+" [1-4]\d\d `,
};
export const ANY_MARKER = Object.values(MARKERS).join("|");
export const MARKER_REACH = 400;

function named(level: Level, number: string): string {
  const lower = LEVEL_NAMES[level];
  const either = `(?:${lower}|${lower.replace(/\b\w/g, (first) => first.toUpperCase())})`;
  const field = `(?:level|lvl|severity)"?[=:] ?"?(?:${either}|${number})`;
  return String.raw`\b(?:${lower.toUpperCase()})\b|${field}\b|\[(?:\w+:)?${either}\]|^${either}:`;
}

const [IS_ERROR, IS_WARNING, FIRST_MARKER] = [RegExp(MARKERS.error), RegExp(MARKERS.warning), RegExp(ANY_MARKER)];
const BY_NAME = new Map(LEVELS.flatMap((level) => LEVEL_NAMES[level].split("|").map((name) => [name, level] as const)));

/** The first marker decides, so that `INFO retrying after ERROR` is no error. */
function levelInText(text: string): Level {
  const marker = FIRST_MARKER.exec(text.slice(0, MARKER_REACH))?.[0];
  if (!marker) return "other";
  return IS_ERROR.test(marker) ? "error" : IS_WARNING.test(marker) ? "warning" : "other";
}

/** From a level field: a name, a syslog priority (0 to 7), or a number as pino and Bunyan write it. */
export function levelNamed(name: unknown): Level | undefined {
  if (typeof name !== "string" && typeof name !== "number") return undefined;
  if (!/^\d+$/.test(String(name))) return BY_NAME.get(String(name).toLowerCase());
  const rank = Number(name);
  return rank <= 3 || rank >= 50 ? "error" : rank === 4 || rank >= 40 ? "warning" : "other";
}

const MESSAGE_FIELDS = ["message", "msg", "log", "event", "body", "@m", "@mt"];
const LEVEL_FIELDS = ["level", "severity", "levelname", "lvl", "log.level", "severity_text", "@l"];
const CAUSE_FIELDS = ["err", "error", "exception"];
const LOGFMT_MESSAGE = /(?:^| )(?:msg|message)="((?:[^"\\]|\\.)*)"/;
const LOGFMT_CAUSE = / (?:err|error)="((?:[^"\\]|\\.)*)"/;

export function parseEntry(raw: string): Entry {
  const record = raw.startsWith("{") ? jsonRecord(raw) : undefined;
  if (!record) {
    const message = LOGFMT_MESSAGE.exec(raw)?.[1];
    return { level: levelInText(raw), message: message ? withCause(message, LOGFMT_CAUSE.exec(raw)?.[1]) : raw, raw };
  }
  const said = firstOf(record, MESSAGE_FIELDS);
  const cause = firstOf(record, CAUSE_FIELDS);
  const message = typeof said === "string" ? withCause(said, isRecord(cause) ? cause.message : cause) : raw;
  return { level: levelNamed(firstOf(record, LEVEL_FIELDS)) ?? levelInText(message), message, raw };
}

function withCause(message: string, cause: unknown): string {
  return typeof cause === "string" && cause !== "" && cause !== message ? `${message} (${cause})` : message;
}

function firstOf(record: Record<string, unknown>, fields: string[]): unknown {
  for (const field of fields) if (record[field] !== undefined) return record[field];
  return undefined;
}

export function jsonRecord(text: string): Record<string, unknown> | undefined {
  try {
    const parsed: unknown = JSON.parse(text);
    return isRecord(parsed) ? parsed : undefined;
  } catch {
    return undefined;
  }
}

export const SAMPLE_REACH = 2000;
const SAMPLE_LENGTH: Record<Level, number> = { error: 280, warning: 160, other: 120 };
const EXCERPT_LENGTH = 400;
const LEADING_TIME = /^(?:\[?\d[\d:.,/TZ+-]{7,}\]? )+/;
const TRACE_ID = /(?<=^| )(?:trace|span|request)[_-]?id(?:: ?|=)[\da-f-]{16,}(?: |$)/gi;

/** A line as the deep look sees it. Only whole words are dropped: half a secret would get past later redaction. */
export function excerptOf(line: string, redact: Redact): string {
  return cutAtSpace(redacted(line, redact), EXCERPT_LENGTH);
}

/** Shorter, and without what says nothing of its kind: for every tick. */
export function sampleOf(message: string, level: Level, redact: Redact): string {
  return cutAtSpace(redacted(message, redact).replace(LEADING_TIME, "").replace(TRACE_ID, ""), SAMPLE_LENGTH[level]);
}

export function redacted(text: string, redact: Redact): string {
  return oneLine(redact(cutAtSpace(text, SAMPLE_REACH - 1)));
}

function cutAtSpace(text: string, limit: number): string {
  if (text.length <= limit) return text;
  // Compact JSON has no spaces, but can be cut between two fields.
  const end = Math.max(text.lastIndexOf(" ", limit - 2), text.lastIndexOf(',"', limit - 2), 0);
  return `${text.slice(0, end)} …`;
}
