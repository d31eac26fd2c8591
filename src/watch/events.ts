import { HOUR } from "../core/duration.js";
import { isRejection } from "../core/errors.js";
import { namedEvent, type WatchedEvent } from "../core/event.js";
import { count } from "../core/text.js";
import { findLiveEvents } from "../sources/discovery.js";
import { closeFinding, logNote } from "./journal.js";
import type { Shift } from "./shift.js";
import type { EventState } from "./state.js";

const LINGER_WHILE_PAGED = 6 * HOUR;

/** Step 2. When discovery fails, the events that were last known stay as they were. */
export async function discover(shift: Shift): Promise<void> {
  const { setup, outlook, clock, signal, state } = shift;
  const { discovery, redact } = setup;
  const standing = !discovery || discovery.always ? [namedEvent(setup.name)] : [];
  let found: WatchedEvent[] | undefined;
  try {
    found = discovery ? await findLiveEvents(discovery, { clock, redact, signal }) : [];
    outlook.discovered = discovery ? found.length : 1;
    outlook.discoveryFailure = undefined;
  } catch (error) {
    outlook.discoveryFailure = { reason: shift.explain(error), rejected: isRejection(error) };
  }

  const live = new Map([...standing, ...(found ?? [])].map((event) => [event.id, event]));
  for (const event of live.values()) admit(shift, event);
  if (!found) return;
  for (const owner of Object.values(state.events)) if (!live.has(owner.event.id)) linger(shift, owner);
}

function admit(shift: Shift, event: WatchedEvent): void {
  const { events } = shift.state;
  const known = events[event.id];
  if (!known || known.endedSince !== undefined) shift.observe({ type: "event", id: event.id, change: "live" });
  if (known) Object.assign(known, { event, endedSince: undefined });
  else events[event.id] = { event, watchedSince: shift.clock.now(), handoff: "", findings: [], acknowledgements: {} };
}

/** Finishing too early is itself a failure, so an event that drops out is watched for a while longer. */
function linger(shift: Shift, owner: EventState): void {
  const { id, name } = owner.event;
  const now = shift.clock.now();
  if (owner.endedSince === undefined) shift.observe({ type: "event", id, change: "lingering" });
  owner.endedSince ??= now;
  const ordinary = shift.setup.discovery?.linger ?? 0;
  const length = owner.findings.some(({ status, deferred }) => status === "paged" || deferred)
    ? Math.max(ordinary, LINGER_WHILE_PAGED)
    : ordinary;
  if (now - owner.endedSince < length || shift.sights.get(id)?.ticking) return;

  const { findings } = owner;
  for (const finding of findings) closeFinding(shift, owner, finding, "event ended");
  const closed =
    findings.length > 0
      ? ` Closed with it: ${count(findings.length, "finding")} (${findings.map(({ key }) => key).join(", ")}).`
      : "";
  logNote(shift, `${name} · ended`, `It is no longer watched.${closed}`);
  delete shift.state.events[id];
  shift.sights.delete(id);
  shift.meanwhile(shift.write("history", () => shift.store.dropHistory(id)));
  shift.observe({ type: "event", id, change: "ended" });
}
