import type { Readings } from "../core/reading.js";
import { frozenSignals } from "../findings/lifecycle.js";
import { standings } from "../findings/standing.js";
import type { Situation } from "../judge/judge.js";
import type { History } from "../signals/history.js";
import type { Shift } from "./shift.js";
import type { EventState } from "./state.js";

/** What the judge is shown of an event, from the glance that `history` last recorded. */
export function situationOf(
  shift: Shift,
  owner: EventState,
  history: History,
  { at, readings }: { at: number; readings: Readings },
): Situation {
  const { event, endedSince, look, findings, handoff } = owner;
  return {
    at,
    timezone: shift.setup.timezone,
    event,
    endedFor: endedSince === undefined ? undefined : at - endedSince,
    watchedFor: at - owner.watchedSince,
    sinceLastLook: look && at - look.lookedSince,
    signals: history.views(readings, frozenSignals(findings, at)),
    monitors: shift.outlook.monitors,
    findings: findings.map(({ key, status, severity, title, signals, openedAt, reason, page }) => ({
      key,
      status,
      severity,
      title,
      signals,
      openFor: at - openedAt,
      reason,
      pagedWith: page?.evidence
        .slice(0, 4)
        .map(({ signal, value }) => `${signal} = ${value}`)
        .join(", "),
    })),
    acknowledgements: standings(shift.scopeOf(owner)).map(({ acknowledgement, met }) => ({
      key: acknowledgement.key,
      cause: acknowledgement.cause,
      reraiseIf: acknowledgement.reraiseIf,
      reraiseWhen: acknowledgement.reraiseWhen?.text,
      met: met !== undefined,
    })),
    handoff,
  };
}

/** Forgives the slips that leave no doubt: letter case, the kind of quotes, and a derived signal's bare name. */
export function nameResolver(readings: Readings): (cited: string) => string | undefined {
  const loosely = (name: string) =>
    name
      .toLowerCase()
      .replace(/["'`\s\]]/g, "")
      .replaceAll("[", ".");
  return (cited) => {
    if (readings.has(cited)) return cited;
    const wanted = [loosely(cited), `derived.${loosely(cited)}`];
    const matches = [...readings.keys()].filter((name) => wanted.includes(loosely(name)));
    return matches.length === 1 ? matches[0] : undefined;
  };
}
