import { z } from "zod";
import { splitFrontMatter } from "../core/document.js";
import { InputError } from "../core/errors.js";
import type { Expression } from "../core/expression.js";
import { shortHash } from "../core/hash.js";
import { LIMITS } from "../core/limits.js";
import { duration, expression, listOf, parsedText, text } from "../core/schema.js";
import { parseLastMoment } from "../core/timestamp.js";
import { SEVERITIES, type Severity } from "../core/verdict.js";
import { folderReader } from "../store/folder.js";
import { splitFindingId } from "./acknowledgement-file.js";

export interface Acknowledgement {
  file: string;
  /** Of its content. One that has lapsed holds again when this changes. */
  hash: string;
  /** Undefined covers every event. */
  event: string | undefined;
  key: string;
  cause: string;
  reraiseWhen: Expression | undefined;
  /** How long `reraiseWhen` must stay true. */
  for: number;
  reraiseIf: string | undefined;
  until: number | undefined;
  /** The finding's, when it was acknowledged. */
  severity: Severity | undefined;
  signals: string[];
}

export interface AcknowledgementFolder {
  acknowledgements: Acknowledgement[];
  /** Why each malformed file suppresses nothing. */
  problems: Map<string, string>;
}

const schemas = new Map<string, ReturnType<typeof frontMatter>>();

function frontMatter(zone: string) {
  return z.strictObject({
    finding: parsedText(splitFindingId),
    reraise_when: expression.optional(),
    for: duration.prefault("2m"),
    reraise_if: text.optional(),
    until: parsedText((typed) => parseLastMoment(typed, zone)).optional(),
    severity: z.enum(SEVERITIES).optional(),
    signals: listOf(z.string()).default([]),
    by: text.optional(),
    at: text.optional(),
  });
}

/** Throws an InputError with the file, the line and a remedy. */
export function parseAcknowledgement(file: string, content: string, zone: string): Acknowledgement {
  const { front, body: cause } = splitFrontMatter(file, content);
  if (!schemas.has(zone)) schemas.set(zone, frontMatter(zone));
  const settings = front.parse(schemas.get(zone)!);
  const reraiseIf = settings.reraise_if?.trim() || undefined;
  if (!settings.reraise_when && !reraiseIf) {
    const remedy = "Add reraise_when (an expression) or reraise_if (prose), to say when you want to hear of it again.";
    throw new InputError({ file, line: 1, problem: "it has no condition", remedy });
  }
  if (cause === "") {
    const line = content.trimEnd().split("\n").length;
    throw new InputError({ file, line, problem: "it gives no root cause", remedy: "Write the cause below this line." });
  }
  const { finding, reraise_when: reraiseWhen, until, severity, signals } = settings;
  return {
    file,
    hash: shortHash(content.trim()),
    ...finding,
    cause,
    reraiseWhen,
    for: settings.for,
    reraiseIf,
    until,
    severity,
    signals,
  };
}

export function acknowledgementReader(folder: string): (zone: string) => Promise<AcknowledgementFolder> {
  const read = folderReader(folder, LIMITS.acknowledgementBytes, parseAcknowledgement);
  return (zone) => read(zone).then(({ items, problems }) => ({ acknowledgements: items, problems }));
}
