import { shortHash } from "../core/hash.js";
import { count, formatUsd } from "../core/text.js";
import { applicable, whyUncheckable } from "../findings/standing.js";
import type { SourceFailure } from "../sources/snapshot.js";
import { hostConditions } from "./host.js";
import type { Shift } from "./shift.js";
import { currentTrouble, type EventState, isLive } from "./state.js";
import type { Condition } from "./troubles.js";

const DOCTOR = "Run onshift doctor.";

/** Everything that is wrong with the watch at this moment. Lingering events count for nothing here. */
export function currentConditions(shift: Shift): Condition[] {
  const live = Object.values(shift.state.events).filter(isLive);
  const failures = sourceFailures(shift, live);
  return [
    ...rejections(shift, live, failures),
    ...seeing(shift, live, failures),
    ...thinking(shift, live),
    ...speaking(shift),
    ...working(shift),
    ...witnessing(shift),
    ...instructions(shift, live),
    ...hostConditions(shift),
  ];
}

function sourceFailures({ sights, outlook }: Shift, live: EventState[]): Map<string, SourceFailure> {
  const failures = new Map(live.length > 0 ? outlook.monitorFailures : []);
  for (const { event } of live) {
    for (const [name, failure] of sights.get(event.id)?.snapshot?.failures ?? []) {
      if (!failures.get(name)?.rejected) failures.set(name, failure);
    }
  }
  return failures;
}

function rejections(
  { state, outlook, setup }: Shift,
  live: EventState[],
  failures: Map<string, SourceFailure>,
): Condition[] {
  const rejected = new Map(Object.entries(state.rejections));
  const note = (name: string, failure: Partial<SourceFailure> | boolean | undefined) => {
    if (typeof failure === "object" && failure.rejected) rejected.set(name, failure.reason ?? "");
  };
  for (const [name, failure] of failures) note(`source ${name}`, failure);
  for (const { name } of setup.channels) note(`channel ${name}`, state.outbox.channels[name]?.failure);
  for (const { failure } of live) note("the model", { ...failure, rejected: failure?.kind === "rejected" });
  note("discovery", outlook.discoveryFailure);
  note("the witness", outlook.witness);
  return [...rejected].map(([name, reason]) => ({
    key: `credential:${name}`,
    headline: `the credential for ${name} is rejected`,
    reason,
    remedy: "Mend it in .env or onshift.yaml. The watch takes up the change by itself.",
    impairs: true,
    recovery: `the credential for ${name} is no longer rejected`,
  }));
}

function seeing(
  { setup, sights, outlook, state }: Shift,
  live: EventState[],
  failures: Map<string, SourceFailure>,
): Condition[] {
  const patience = setup.patience.impaired;
  const conditions: Condition[] = [];
  const blind = live.length > 0 && live.every(({ event }) => sights.get(event.id)?.snapshot?.blind);
  if (blind) {
    const reason = [...failures].map(([name, failure]) => `${name}: ${failure.reason}`).join("\n");
    const remedy = `Check this machine's network, then the sources. ${DOCTOR}`;
    const eclipsed = [...failures.values()].every(({ rejected }) => rejected);
    conditions.push({
      key: "blind",
      headline: "blind, no source can be read",
      reason,
      remedy,
      patience,
      impairs: true,
      eclipsed,
      recovery: "it can see again",
    });
  }
  if (outlook.discoveryFailure) {
    const { reason, rejected } = outlook.discoveryFailure;
    const headline = "discovery is failing, so new events go unwatched";
    conditions.push({
      key: "discovery",
      headline,
      reason,
      remedy: DOCTOR,
      patience,
      impairs: true,
      eclipsed: rejected,
      recovery: "discovery works again",
    });
  }
  for (const { name, optional } of setup.sources) {
    const failure = failures.get(name);
    if (optional) continue;
    if (!failure) {
      const [lost] = live.flatMap(({ event }) => sights.get(event.id)?.snapshot?.lostSignals.get(name) ?? []);
      const remedy = `An unknown signal can corroborate nothing. ${DOCTOR}`;
      if (lost)
        conditions.push({
          key: `signals:${name}`,
          headline: `part of source ${name} cannot be read`,
          reason: lost,
          remedy,
          patience,
          recovery: `all of source ${name} can be read again`,
        });
      continue;
    }
    conditions.push({
      key: `source:${name}`,
      headline: `source ${name} cannot be read`,
      reason: failure.reason,
      remedy: `Its signals are unknown, so they can corroborate nothing. ${DOCTOR}`,
      patience,
      eclipsed: blind || failure.rejected || `source ${name}` in state.rejections,
      recovery: `source ${name} can be read again`,
    });
  }
  return conditions;
}

function thinking(shift: Shift, live: EventState[]): Condition[] {
  const { setup } = shift;
  const conditions: Condition[] = [];
  if (shift.account("cheap").left() <= 0) {
    conditions.push({
      key: "budget",
      headline: "the day's budget is spent, and nothing is being judged",
      reason: `It has spent its ${formatUsd(setup.dailyBudget)}. Calls start again at midnight, ${setup.timezone}.`,
      remedy: "To go on now, raise judge.daily_budget_usd. The watch takes up the change by itself.",
      recovery: "there is budget again",
    });
  }
  const unjudged = live.filter(({ failure }) => failure?.kind === "other");
  const [first] = unjudged;
  if (first) {
    conditions.push({
      key: "judge",
      headline: `no verdict on ${unjudged.length > 1 ? count(unjudged.length, "event") : first.event.name}`,
      reason: first.failure?.reason ?? "",
      remedy: DOCTOR,
      patience: setup.patience.impaired,
      // With a reasoning check, its silence is the page, and this only gives the reason.
      mild: setup.heartbeats.reasoning !== undefined,
      recovery: "verdicts are coming again",
    });
  }
  return conditions;
}

function speaking({ setup, state, outbox }: Shift): Condition[] {
  const patience = setup.patience.impaired;
  const conditions: Condition[] = [];
  const failing = setup.channels.flatMap(({ name }) => {
    const failure = state.outbox.channels[name]?.failure;
    return failure ? [{ name, ...failure }] : [];
  });
  const since = outbox.oldestPageSince();
  const stuck = since !== undefined && failing.length > 0;
  if (stuck) {
    const reason = failing.map(({ name, reason: why }) => `${name}: ${why}`).join("\n");
    conditions.push({
      key: "outbox",
      headline: "a page cannot be delivered",
      reason,
      since,
      patience,
      impairs: true,
      recovery: "pages are being delivered again",
    });
  }
  for (const { name, reason, rejected, failingSince } of setup.channels.length > 1 ? failing : []) {
    const headline = `channel ${name} is failing`;
    conditions.push({
      key: `channel:${name}`,
      headline,
      reason,
      since: failingSince,
      patience,
      mild: true,
      eclipsed: stuck || rejected,
      recovery: `channel ${name} works again`,
    });
  }
  for (const name of ["alive", "reasoning"] as const) {
    const reason = setup.heartbeats[name] && (state.heartbeats.deaf[name] ?? state.heartbeats.pings[name]?.failure);
    const headline = `the ${name} heartbeat is not getting through`;
    if (reason)
      conditions.push({
        key: `heartbeat:${name}`,
        headline,
        reason,
        remedy: DOCTOR,
        patience,
        recovery: `the ${name} heartbeat gets through again`,
      });
  }
  return conditions;
}

function working({ outlook, writeFailures }: Shift): Condition[] {
  const conditions: Condition[] = [];
  if (outlook.crashed || outlook.glanceFailure) {
    conditions.push({
      key: "glance",
      headline: "a glance did not finish",
      reason:
        outlook.glanceFailure ?? "The process ended in the middle of one. It may have crashed, or run out of memory.",
      remedy: "Read the watch's own log.",
      impairs: true,
      recovery: "glances finish again",
    });
  }
  const essential = writeFailures.get("state") ?? writeFailures.get("findings log");
  const [lesser] = writeFailures;
  const remedy = "Free some space, or check the workspace's permissions.";
  if (essential) {
    conditions.push({
      key: "state",
      headline: "its state or log cannot be written",
      reason: essential,
      remedy,
      impairs: true,
      recovery: "its state is being written again",
    });
  } else if (lesser) {
    conditions.push({
      key: "files",
      headline: `its ${lesser[0]} cannot be written`,
      reason: lesser[1],
      remedy,
      mild: true,
    });
  }
  return conditions;
}

function witnessing({ setup, outlook, state }: Shift): Condition[] {
  const { witness, discovered, discoveryFailure } = outlook;
  const { patience, heartbeats } = setup;
  const conditions: Condition[] = [];
  if (!heartbeats.witness) return conditions;
  // Only a discovery that finds an event, or a witness that is seen to be stale, clears the gap.
  const unreadable = typeof witness === "object";
  if (
    (discovered === 0 || discoveryFailure) &&
    (witness === true || (unreadable && currentTrouble(state, "witness:gap")))
  ) {
    conditions.push({
      key: "witness:gap",
      headline: "production has a live event that is not being watched",
      reason: "Production is pinging the witness, yet discovery finds nothing live.",
      remedy: "Check discover in onshift.yaml against what production lists.",
      patience: patience.witness,
      eclipsed: unreadable || discoveryFailure !== undefined,
      recovery: "discovery and the witness agree again",
    });
  }
  if (unreadable && !heartbeats.witness.optional) {
    const { reason, rejected } = witness;
    conditions.push({
      key: "witness",
      headline: "the witness cannot be read",
      reason,
      remedy: DOCTOR,
      patience: patience.impaired,
      eclipsed: rejected,
      recovery: "the witness can be read again",
    });
  }
  if (witness === false && discovered > 0 && setup.discovery && !discoveryFailure) {
    const reason = "Discovery finds a live event, yet production is not pinging the witness.";
    conditions.push({
      key: "witness:silent",
      headline: "the witness is silent",
      reason,
      patience: patience.witness,
      mild: true,
    });
  }
  return conditions;
}

/** Each is keyed by what is wrong, so that a second bad edit is reported too. */
function instructions(shift: Shift, live: EventState[]): Condition[] {
  const { configProblem, acknowledgements } = shift.outlook;
  const mild = (headline: string, reason: string, key = shortHash(reason)): Condition => ({
    key: `edit:${key}`,
    headline,
    reason: shift.setup.redact(reason),
    mild: true,
  });
  const conditions = [...acknowledgements.problems.values()].map((reason) =>
    mild("an acknowledgement is malformed, and suppresses nothing", reason),
  );
  if (configProblem)
    conditions.push(mild("an edit cannot be used, and the last good version stays in force", configProblem));
  for (const scope of acknowledgements.acknowledgements.length > 0 ? live.map((owner) => shift.scopeOf(owner)) : []) {
    for (const acknowledgement of applicable(scope)) {
      const why = whyUncheckable(scope, acknowledgement);
      const { file, hash } = acknowledgement;
      if (why)
        conditions.push(mild("an acknowledgement cannot be checked, and suppresses nothing", `${file}: ${why}`, hash));
    }
  }
  return conditions;
}
