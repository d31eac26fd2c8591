import type { Shift } from "../shift.js";
import { type Condition, DOCTOR } from "./condition.js";

export function speaking({ setup, state, outbox }: Shift): Condition[] {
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
  // News of a failing channel needs another channel to travel by.
  const tellable = setup.channels.length > 1 ? failing : [];
  for (const { name, reason, rejected, failingSince } of tellable) {
    conditions.push({
      key: `channel:${name}`,
      headline: `channel ${name} is failing`,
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
    if (!reason) continue;
    conditions.push({
      key: `heartbeat:${name}`,
      headline: `the ${name} heartbeat is not getting through`,
      reason,
      remedy: DOCTOR,
      patience,
      recovery: `the ${name} heartbeat gets through again`,
    });
  }
  return conditions;
}
