import { z } from "zod";
import { type Clock, withDeadline } from "../core/clock.js";
import { Failure } from "../core/errors.js";
import type { Scalar, WatchedEvent } from "../core/event.js";
import { LIMITS } from "../core/limits.js";
import type { Redact } from "../core/redact.js";
import { duration, flag, positiveDuration } from "../core/schema.js";
import { clip, oneLine } from "../core/text.js";
import { isRecord } from "../io/json.js";
import { picker } from "./pick.js";
import type { Discoverer } from "./source.js";

export const discoverySettings = z.strictObject({
  pick: picker.prefault("@").describe("JMESPath that gives the live events: ids, or mappings with an id and a name."),
  linger: duration.prefault("15m").describe("How long an event is still watched after it drops out."),
  always: flag.default(false).describe("Also keep one event always live, named after the workspace."),
  timeout: positiveDuration.prefault("10s"),
});

export interface Discovery extends z.output<typeof discoverySettings> {
  discoverer: Discoverer;
}

const LONGEST_ID = 200;

/** Throws rather than answer "nothing is live" when the answer cannot be understood. */
export async function findLiveEvents(
  { discoverer, pick, timeout }: Discovery,
  { clock, redact, signal }: { clock: Clock; redact: Redact; signal?: AbortSignal },
): Promise<WatchedEvent[]> {
  const picked = pick(await withDeadline(clock, timeout, (own) => discoverer.list({ clock, signal: own }), signal));
  if (picked === null || picked === undefined) {
    throw new Failure("discover.pick matched nothing; it must give a list, which may be empty");
  }
  const items: unknown[] = Array.isArray(picked) ? picked : [picked];
  if (items.length > LIMITS.events) {
    throw new Failure(`it found ${items.length} events, over the limit of ${LIMITS.events}`);
  }
  const events = items.map((item) => toEvent(isRecord(item) ? item : { id: item }, redact));
  return [...new Map(events.map((event) => [event.id, event])).values()];
}

function toEvent(item: Record<string, unknown>, redact: Redact): WatchedEvent {
  const fields = Object.fromEntries(
    Object.entries(item).flatMap(([name, value]): [string, Scalar][] => {
      if (typeof value === "string") return [[name, clip(redact(value), LIMITS.textCharacters)]];
      return typeof value === "number" || typeof value === "boolean" ? [[name, value]] : [];
    }),
  );
  const id = oneLine(String(fields.id ?? ""));
  if (id === "" || id.length > LONGEST_ID) {
    throw new Failure(`an event has no id of 1 to ${LONGEST_ID} characters; discover.pick must give each one`);
  }
  const name = clip(oneLine(String(fields.name ?? "")), 100) || id;
  return { id, name, fields: { ...fields, name } };
}
