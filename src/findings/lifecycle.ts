import { HOUR } from "../core/duration.js";
import { type Readings, signalOf } from "../core/reading.js";
import { moreSevere } from "../core/verdict.js";
import { citationOf, type Claim, type Ending, type Finding, isPressing } from "./finding.js";
import type { Decision } from "./gate.js";

const MOST_CITATIONS = 12;
const VERDICTS_TO_RESOLVE = 2;

/** The source of readings that a deep look took. They exist in one tick only, so no finding is known by them. */
export const FRESH_QUERY = "query";

/** Brings a decision's finding up to date, opening it if it is new. */
export function recordDecision(findings: Finding[], event: string, decision: Decision, now: number): Finding {
  const { claim, hold, id, key } = decision;
  let finding = findings.find((each) => each.id === id);
  const description = {
    title: claim.title,
    reasoning: claim.reasoning,
    fix: claim.suggested_fix,
    severity: claim.severity,
    signals: lasting(claim.signals),
  };
  if (!finding) {
    finding = {
      id,
      event,
      key,
      status: "fyi",
      ...description,
      citations: [],
      reason: "",
      openedAt: now,
      seenAt: now,
      announced: false,
    };
    findings.push(finding);
  }
  if (hold === "duplicate") return finding;

  // What the operator was told stays as told, until they are told more.
  if (!hold || finding.status === "fyi") Object.assign(finding, description);
  finding.citations = citationsWith(claim, finding);
  finding.reason = decision.reason;
  finding.deferred = hold === "unconfirmed" || hold === "muted" ? hold : undefined;
  if (isPressing(claim)) {
    finding.seenAt = now;
    finding.clear = undefined;
  }
  if (claim.look === "confirmed") finding.dismissed = undefined;
  if (claim.look === "dismissed") {
    const severities = [claim, ...(claim.replaces ?? [])].map(({ severity }) => severity);
    const severity = severities.reduce((worst, each) => (moreSevere(each, worst) ? each : worst));
    finding.dismissed = { severity, reason: claim.reasoning, dismissedSince: now };
  }
  if (!hold) {
    const before = finding.raised?.severity;
    const severity = before && moreSevere(before, claim.severity) ? before : claim.severity;
    finding.raised = { severity, raisedSince: now, reminders: [] };
    finding.status = "paged";
    finding.announced = true;
  }
  return finding;
}

function lasting(signals: string[]): string[] {
  return signals.filter((name) => !name.startsWith(`${FRESH_QUERY}.`));
}

function citationsWith(claim: Claim, finding: Finding): string[] {
  const described = [claim, ...(claim.replaces ?? [])].map(({ signals }) => citationOf(lasting(signals)));
  // A remark that nobody has heard or dismissed is known only by how it was last described.
  const isRemark = finding.status === "fyi" && !finding.announced && !finding.dismissed;
  const citations = new Set([citationOf(finding.signals), ...described, ...(isRemark ? [] : finding.citations)]);
  return [...citations].filter(Boolean).slice(0, MOST_CITATIONS);
}

/**
 * Counts a valid verdict against each finding that it did not press, and returns those that end with it.
 * An acknowledged finding stays, so that it is known again if it returns.
 */
export function countVerdict(
  findings: Finding[],
  decisions: Decision[],
  { readings, now, patience }: { readings: Readings; now: number; patience: number },
): [Finding, Ending][] {
  const ended: [Finding, Ending][] = [];
  for (const finding of findings) {
    const own = decisions.filter(({ id }) => id === finding.id);
    if (own.length === 0) finding.deferred = undefined;
    if (own.some(({ claim }) => isPressing(claim))) continue;
    const cited = finding.signals.map((name) => readings.get(name) ?? readings.get(signalOf(name)));
    if (cited.includes(undefined)) ended.push([finding, "signals left the config"]);
    else if (finding.status === "acknowledged") continue;
    else if (finding.announced && cited.some((reading) => reading?.unknown !== undefined)) finding.clear = undefined;
    else {
      const clear = (finding.clear ??= { verdicts: 0, clearSince: now });
      const over = ++clear.verdicts >= VERDICTS_TO_RESOLVE && now - clear.clearSince >= patience;
      // A remark that the judge is still making would only open again.
      if (over && (finding.announced || own.length === 0)) ended.push([finding, "recovered"]);
    }
  }
  return ended;
}

/** The signals whose usual range must not move. An acknowledged finding stays for good, so it counts only while seen. */
export function frozenSignals(findings: Finding[], now: number): Set<string> {
  const present = ({ status, seenAt }: Finding) => status !== "acknowledged" || now - seenAt < HOUR / 2;
  return new Set(findings.filter(present).flatMap(({ signals }) => signals));
}
