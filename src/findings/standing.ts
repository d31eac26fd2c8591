import { formatDuration } from "../core/duration.js";
import type { Expression } from "../core/expression.js";
import { formatValue, type Readings } from "../core/reading.js";
import type { Severity } from "../core/verdict.js";
import type { Acknowledgement } from "./acknowledgement.js";
import type { Finding } from "./finding.js";

/** How one acknowledgement has fared in one event. The watch never writes to the file itself. */
export interface Progress {
  severity?: Severity | undefined;
  trueSince?: number | undefined;
  unknown?: { reason: string; unknownSince: number } | undefined;
  /** Its expression has held for long enough, and the operator has yet to be told this. */
  met?: string | undefined;
  lapsed?: boolean | undefined;
}

/** An acknowledgement that is in force for an event. */
export interface Standing {
  acknowledgement: Acknowledgement;
  severity: Severity | undefined;
  met: string | undefined;
}

/** One event's view of the acknowledgements. `progress` is by hash. */
export interface AcknowledgementScope {
  event: string;
  acknowledgements: Acknowledgement[];
  progress: Record<string, Progress>;
  now: number;
  /** How long an expression may stay unknown. */
  patience: number;
}

export function applicable({ event, acknowledgements, progress, now }: AcknowledgementScope): Acknowledgement[] {
  const wanted = event.toLowerCase();
  return acknowledgements.filter(
    (each) =>
      (each.event === undefined || each.event.toLowerCase() === wanted) &&
      (each.until === undefined || now < each.until) &&
      !progress[each.hash]?.lapsed,
  );
}

/** Why an acknowledgement suppresses nothing, if its expression has been unknown for too long. */
export function whyUncheckable({ progress, now, patience }: AcknowledgementScope, { hash }: Acknowledgement) {
  const unknown = progress[hash]?.unknown;
  return unknown && now - unknown.unknownSince >= patience ? unknown.reason : undefined;
}

/** At most one for each key. One that names the event comes before one for every event. */
export function standings(scope: AcknowledgementScope): Standing[] {
  const byKey = new Map<string, Standing>();
  for (const acknowledgement of applicable(scope)) {
    const { key, hash, event } = acknowledgement;
    if (whyUncheckable(scope, acknowledgement) || (event === undefined && byKey.has(key))) continue;
    const progress = scope.progress[hash];
    byKey.set(key, { acknowledgement, severity: acknowledgement.severity ?? progress?.severity, met: progress?.met });
  }
  return [...byKey.values()];
}

/** True, false, or why neither. */
export function checkCondition(condition: Expression, readings: Readings): boolean | string {
  const outcome = condition.evaluate(readings);
  if ("value" in outcome) return typeof outcome.value === "boolean" ? outcome.value : "it is not a comparison";
  return "absent" in outcome ? outcome.absent : outcome.unknown;
}

export function describeInputs(condition: Expression, readings: Readings): string {
  return condition.signals.map((name) => `${name} = ${formatValue(readings.get(name) ?? { value: null })}`).join(", ");
}

/** Evaluates each expression against one glance, and forgets acknowledgements that have gone or changed. */
export function followConditions(scope: AcknowledgementScope, readings: Readings, live: boolean): void {
  const { progress, now } = scope;
  const present = new Set(scope.acknowledgements.map(({ hash }) => hash));
  for (const hash of Object.keys(progress)) if (!present.has(hash)) delete progress[hash];

  for (const { hash, reraiseWhen: condition, for: length } of applicable(scope)) {
    if (!condition) continue;
    const own = (progress[hash] ??= {});
    const holds = checkCondition(condition, readings);
    // A name that is no signal's is a slip of the pen, and waiting will not mend it.
    const misspelt = condition.signals.some((name) => !readings.has(name));
    const unknownSince = own.unknown?.unknownSince ?? (misspelt ? now - scope.patience : now);
    own.unknown = typeof holds === "string" && live ? { reason: holds, unknownSince } : undefined;
    if (typeof holds === "string") continue;
    own.trueSince = holds ? (own.trueSince ?? now) : undefined;
    if (own.trueSince === undefined || now - own.trueSince < length) continue;
    const lasted = length > 0 ? ` for ${formatDuration(now - own.trueSince)}` : "";
    own.met ??= `its condition "${condition.text}" has held${lasted} (${describeInputs(condition, readings)})`;
  }
}

/** Marks the findings that are acknowledged now, and frees those that no longer are. True if any was freed. */
export function markAcknowledged(scope: AcknowledgementScope, findings: Finding[]): boolean {
  if (findings.length === 0) return false;
  const byKey = new Map(standings(scope).map(({ acknowledgement }) => [acknowledgement.key, acknowledgement]));
  let freed = false;
  for (const finding of findings) {
    const acknowledgement = byKey.get(finding.key);
    if (acknowledgement) {
      (scope.progress[acknowledgement.hash] ??= {}).severity ??= finding.raised?.severity ?? finding.severity;
      finding.status = "acknowledged";
      finding.raised = undefined;
      finding.clear = undefined;
    } else if (finding.status === "acknowledged") {
      finding.status = "fyi";
      freed = true;
    }
  }
  return freed;
}
