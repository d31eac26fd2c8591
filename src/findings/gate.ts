import { formatDuration, MINUTE } from "../core/duration.js";
import { type Reading, type Readings, signalOf } from "../core/reading.js";
import { type Monitor, moreSevere, SEVERITIES } from "../core/verdict.js";
import { type Claim, citationOf, type Finding, findingFor, isPressing, sameAlert } from "./finding.js";
import { type Mute, muteOn } from "./mute.js";
import type { Standing } from "./standing.js";

const RERAISE_GAP = 15 * MINUTE;
const DISMISSAL_HOLDS = 5 * MINUTE;

export interface GateInput {
  event: string;
  claims: Claim[];
  readings: Readings;
  monitors: Monitor[];
  /** The event's open findings. */
  findings: Finding[];
  acknowledgements: Standing[];
  mutes: Mute[];
  now: number;
}

/** The test that stopped a page. */
export type Hold =
  | "judgment"
  | "corroboration"
  | "cover"
  | "acknowledged"
  | "dismissed"
  | "raised"
  | "muted"
  | "unconfirmed"
  | "duplicate";

export interface Decision {
  /** The finding's id. */
  id: string;
  key: string;
  claim: Claim;
  isNew: boolean;
  /** Undefined when it pages. */
  hold: Hold | undefined;
  reason: string;
  /** The acknowledgement that gives way with this decision, and why. */
  lapse?: { hash: string; because: string } | undefined;
}

type Ruling = Pick<Decision, "hold" | "reason" | "lapse">;

/** Decides, for each claim, whether it pages and why. It reads and changes nothing else. */
export function gate(input: GateInput): Decision[] {
  const decisions: Decision[] = [];
  for (const claim of strongestFirst(input)) {
    const finding = findingFor(claim, input.findings);
    const standing = standingFor(claim, finding, input.acknowledgements);
    const key = finding?.key ?? standing?.acknowledgement.key ?? claim.key;
    const twin = decisions.find((earlier) => earlier.key === key || (!finding && sameAlert(earlier.claim, claim)));
    const ruling = twin
      ? hold("duplicate", "the same finding as another alert of this tick")
      : rule(claim, finding, standing, key, input);
    decisions.push({
      id: twin?.id ?? `${input.event}/${key}`,
      key: twin?.key ?? key,
      claim,
      isNew: !finding,
      ...ruling,
    });
  }
  return decisions;
}

function rule(
  claim: Claim,
  finding: Finding | undefined,
  standing: Standing | undefined,
  key: string,
  input: GateInput,
): Ruling {
  const flaw = flawIn(claim, input) ?? dismissal(claim, finding, input.now);
  const mute = muteOn(input.mutes, `${input.event}/${key}`);
  const muted = mute && hold("muted", `muted for another ${formatDuration(mute.until - input.now)}: ${mute.reason}`);
  if (!standing)
    return flaw ?? repetition(claim, finding, input.now) ?? muted ?? wait(claim, finding) ?? page(claim, finding);

  const { acknowledgement, severity } = standing;
  const { hash, reraiseIf, file } = acknowledgement;
  const judged = reraiseIf && claim.reraise && claim.current ? `its condition "${reraiseIf}" is met` : undefined;
  const because = standing.met ?? judged;
  // The operator is told in any case, so there is nothing to gain by waiting for confirmation.
  if (because)
    return { ...(flaw ?? muted ?? { hold: undefined, reason: `re-raised: ${because}` }), lapse: { hash, because } };

  const held = hold("acknowledged", `acknowledged in ${file}`);
  if (flaw || muted || claim.severity !== "critical" || !moreSevere("critical", severity ?? "critical")) return held;
  const outgrown = `it is now critical, and was ${severity} when acknowledged`;
  return (
    wait(claim, finding) ?? { hold: undefined, reason: `re-raised: ${outgrown}`, lapse: { hash, because: outgrown } }
  );
}

/** What is wrong with the claim itself, whatever has happened before. */
function flawIn(claim: Claim, { readings, monitors }: GateInput): Ruling | undefined {
  if (claim.look === "dismissed") return hold("judgment", `dismissed by the deep look: ${claim.reasoning}`);
  if (!claim.current) return hold("judgment", "not current");
  if (!claim.material) return hold("judgment", "not material");
  if (claim.severity === "info") return hold("judgment", "its severity is info");
  if (!corroboratingPair(claim.signals, readings)) return hold("corroboration", whyUncorroborated(claim, readings));
  const cover = monitors.find(({ name }) => name.toLowerCase() === claim.covered_by?.toLowerCase());
  if (!cover || cover.firing === false) return undefined;
  const watched = (name: string) => cover.signals.includes(name) || cover.signals.includes(signalOf(name));
  return cover.signals.length === 0 || claim.signals.some(watched)
    ? hold("cover", `covered by ${cover.name}`)
    : undefined;
}

/** Two cited signals that were observed, count as evidence, and share no origin. */
export function corroboratingPair<T extends Reading>(signals: string[], readings: Map<string, T>): [T, T] | undefined {
  const witnesses = signals.flatMap((name) => readings.get(name) ?? []).filter(canTestify);
  for (const first of witnesses) {
    const second = witnesses.find(({ origins }) => !origins.some((origin) => first.origins.includes(origin)));
    if (second) return [first, second];
  }
  return undefined;
}

function canTestify({ unknown, evidence, origins }: Reading): boolean {
  return unknown === undefined && evidence && origins.length > 0;
}

function whyUncorroborated({ signals, dropped = [] }: Claim, readings: Readings): string {
  const causes: string[] = [];
  const witnesses: string[] = [];
  for (const name of [...signals, ...dropped]) {
    const reading = readings.get(name);
    if (!reading) causes.push(`${name} does not exist`);
    else if (reading.unknown !== undefined) causes.push(`${name} is unknown (${reading.unknown})`);
    else if (canTestify(reading)) witnesses.push(name);
    else causes.push(`${name} is not evidence`);
  }
  if (witnesses.length > 1) causes.push(`${witnesses.join(" and ")} share an origin`);
  if (witnesses.length === 1) causes.push(`${witnesses[0]} stands alone`);
  return `not corroborated: ${causes.join("; ") || "it cites no signal"}`;
}

function dismissal(claim: Claim, finding: Finding | undefined, now: number): Ruling | undefined {
  const dismissed = finding?.dismissed;
  if (!dismissed || claim.look === "confirmed" || moreSevere(claim.severity, dismissed.severity)) return undefined;
  const ago = now - dismissed.dismissedSince;
  return ago < DISMISSAL_HOLDS
    ? hold("dismissed", `dismissed ${formatDuration(ago)} ago: ${dismissed.reason}`)
    : undefined;
}

function repetition(claim: Claim, finding: Finding | undefined, now: number): Ruling | undefined {
  const raised = finding?.raised;
  if (!raised || moreSevere(claim.severity, raised.severity)) return undefined;
  const ago = now - raised.raisedSince;
  return claim.reraise && ago >= RERAISE_GAP ? undefined : hold("raised", `already paged ${formatDuration(ago)} ago`);
}

function wait(claim: Claim, finding: Finding | undefined): Ruling | undefined {
  if (claim.look !== "unconfirmed" || finding?.deferred === "unconfirmed") return undefined;
  return hold("unconfirmed", "unconfirmed by the deep look; it pages if the next tick repeats it");
}

function page(claim: Claim, finding: Finding | undefined): Ruling {
  const raised = finding?.raised;
  if (!raised && finding?.announced) return { hold: undefined, reason: "still wrong" };
  if (!raised)
    return {
      hold: undefined,
      reason: `current, material and corroborated${claim.look === "unconfirmed" ? ", and repeated though unconfirmed" : ""}`,
    };
  return {
    hold: undefined,
    reason: moreSevere(claim.severity, raised.severity) ? `now ${claim.severity}` : "materially worse",
  };
}

function hold(test: Hold, reason: string): Ruling {
  return { hold: test, reason };
}

function standingFor(claim: Claim, finding: Finding | undefined, standings: Standing[]): Standing | undefined {
  const citation = citationOf(claim.signals);
  const named = (wanted: string | undefined) => standings.find(({ acknowledgement }) => acknowledgement.key === wanted);
  // A finding that is paged under its own name is not silenced by a claim that borrows another's.
  if (finding && finding.status !== "fyi") return named(finding.key);
  return (
    named(finding?.key) ??
    named(claim.key) ??
    standings.find(({ acknowledgement: { signals } }) => signals.length > 0 && citationOf(signals) === citation)
  );
}

/** Of two alerts about one finding only the first counts, so the one that could page goes first. */
function strongestFirst(input: GateInput): Claim[] {
  const strength = (claim: Claim) =>
    (flawIn(claim, input) ? 0 : 100) +
    (isPressing(claim) ? 10 : 0) +
    SEVERITIES.indexOf(claim.severity) +
    Number(claim.reraise) / 2;
  return input.claims.toSorted((a, b) => strength(b) - strength(a));
}
