import { MINUTE } from "../core/duration.js";
import { formatValue, signalOf } from "../core/reading.js";
import { count, slug } from "../core/text.js";
import type { Alert, Verdict } from "../core/verdict.js";
import { corroboratingPair } from "../findings/gate.js";
import { describeOddity } from "../signals/describe.js";
import type { SignalView } from "../signals/view.js";
import type { Judge, OpenFinding, Situation } from "./judge.js";

/** A signal is a witness once it is this many widths outside its usual range. */
const WITNESS_SCORE = 0.5;
/** What turns unusual this soon after a finding opened is taken for a part of it. */
const SAME_INCIDENT = 15 * MINUTE;
const MOST_CITED = 6;

/** Statistics and no model: it raises an alert when signals of different origins are unusual together. */
export const baselineJudge: Judge = {
  name: "baseline",
  caveat: "Judged by the baseline: statistics alone, with no model and no manual.",
  assess: async (situation) => assess(situation),
};

function assess(situation: Situation): Verdict {
  const { signals, findings } = situation;
  const unusual = signals.filter((view) => view.deviation && view.evidence).sort((a, b) => scoreOf(b) - scoreOf(a));
  const ongoing = findings.filter((finding) => unusual.some(({ name }) => finding.signals.includes(name)));
  const alerts = ongoing.map((finding) => stillOpen(finding, situation));

  const explained = (view: SignalView) =>
    ongoing.some(
      ({ signals: cited, openFor }) =>
        cited.includes(view.name) || openFor - (view.deviation?.lasted ?? 0) <= SAME_INCIDENT,
    );
  const witnesses = unusual.filter((view) => scoreOf(view) >= WITNESS_SCORE && !explained(view));
  const pair = corroboratingPair(
    witnesses.map(({ name }) => name),
    new Map(witnesses.map((view) => [view.name, view])),
  );
  // Statistics cannot tell an ordinary ending from an early one.
  if (pair && situation.endedFor === undefined) {
    const cited = [...new Set([...pair, ...witnesses])].slice(0, MOST_CITED);
    alerts.push(
      alertFor(slug(pair[0].name), `${pair[0].name} and ${pair[1].name} are unusual together`, cited, situation),
    );
  }

  const developing = alerts.length === 0 && witnesses.length > 0;
  return {
    assessment: alerts.length > 0 ? "incident" : developing ? "watch" : "calm",
    summary: `${unusual.length === 0 ? "None" : unusual.length} of ${count(signals.length, "signal")} unusual.`,
    rounds: unusual.slice(0, MOST_CITED).map(describe),
    alerts,
    needs_deep_look: false,
    next_wake_seconds: Number.MAX_SAFE_INTEGER,
    handoff: "",
  };
}

function stillOpen({ key, title, signals: cited }: OpenFinding, situation: Situation): Alert {
  return alertFor(
    key,
    title,
    cited.flatMap((name) => situation.signals.find((view) => view.name === name) ?? []),
    situation,
  );
}

function alertFor(key: string, title: string, cited: SignalView[], { monitors }: Situation): Alert {
  const unusual = cited.filter((view) => view.deviation);
  const cover = monitors.find(
    ({ firing, signals }) => firing !== false && unusual.some(({ name }) => signals.includes(signalOf(name))),
  );
  return {
    key,
    title,
    reasoning: `${unusual.map(describe).join("; ")}. Separate measurements rarely do this together by chance.`,
    suggested_fix: "Check what these signals have in common, and what changed when they began to move.",
    signals: cited.map(({ name }) => name),
    current: true,
    material: true,
    reraise: false,
    covered_by: cover?.name ?? null,
    severity: "warning",
  };
}

function scoreOf(view: SignalView): number {
  return view.deviation?.score ?? 0;
}

function describe(view: SignalView): string {
  return `${view.name} ${describeOddity(view)}${view.value === null ? "" : ` at ${formatValue(view)}`}`;
}
