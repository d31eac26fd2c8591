import { backOff } from "../core/concurrency.js";
import { SECOND } from "../core/duration.js";
import type { Cadence } from "./settings.js";
import type { Shift } from "./shift.js";
import type { EventState } from "./state.js";

/** Which events a glance goes on to judge. */
export type Ticks = "due" | "all" | "none";

export function clampWake(ms: number, { min, max }: Cadence): number {
  return Number.isFinite(ms) ? Math.max(min, Math.min(max, ms)) : max;
}

export function wakeAfterFailure(failures: number, { min, max }: Cadence): number {
  return backOff(failures, min, max);
}

/** Why an event should have a tick at this glance, if it should. */
export function reasonToTick(shift: Shift, owner: EventState, ticks: Ticks, now: number): string | undefined {
  if (ticks === "none") return undefined;
  return ticks === "all" ? "asked for" : dueReason(shift, owner, now);
}

function dueReason({ setup, sights }: Shift, owner: EventState, now: number): string | undefined {
  const { cadence } = setup;
  const { look, failure, summons, acknowledgements } = owner;
  const sight = sights.get(owner.event.id);
  if (sight?.ticking) return undefined;
  if (!look) return "first look";
  // Glances are never exactly on time, and one that is a moment early should not cost a whole further glance.
  const elapsed = now - look.lookedSince + Math.min(SECOND, cadence.glance / 4);
  if (elapsed < cadence.min) return undefined;
  if (Object.values(acknowledgements).some(({ met, lapsed }) => met && !lapsed))
    return "an acknowledgement's condition is met";

  // A tick can only start at a glance, so the last glance before the limit has to take it.
  const lastChance = now - look.lookedSince + cadence.glance > cadence.max + SECOND;
  const due = lastChance || elapsed >= clampWake(look.wake, cadence);
  // With a rejected key or no budget, a look that is brought forward would only fail sooner.
  const hopeless = failure?.kind === "rejected" || failure?.kind === "budget";
  const [surprise] = sight?.history.surprises ?? [];
  const news = summons ?? surprise?.join(" ");
  if (news !== undefined && !hopeless) return news;
  if (!due) return undefined;
  return failure ? "retry" : "on schedule";
}
