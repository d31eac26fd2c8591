import { count, formatUsd } from "../../core/text.js";
import type { Shift } from "../shift.js";
import type { EventState } from "../state.js";
import { type Condition, DOCTOR } from "./condition.js";

export function thinking(shift: Shift, live: EventState[]): Condition[] {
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
