import { dictionary } from "../core/dictionary.js";
import { HOUR } from "../core/duration.js";
import type { WatchedEvent } from "../core/event.js";
import type { Assessment } from "../core/verdict.js";
import type { Finding } from "../findings/finding.js";
import type { Progress } from "../findings/standing.js";
import type { Ledger } from "../models/budget.js";
import type { OutboxState } from "../notify/outbox.js";

export const STATE_VERSION = 1;
/** No deadline is ever set further ahead than this. */
const LONGEST_WAIT = 2 * HOUR;

/**
 * All that must survive a restart, written in one piece. A field whose name ends in `Since` or `Due` is a stopwatch,
 * and moves with the clock when that jumps, so that durations stay true. One that ends in `At` is a date, and stays.
 */
export interface WatchState {
  version: typeof STATE_VERSION;
  savedAt: number;
  /** What `status` needs of the config, so that it need not read it. `offset` spares it the time zone tables. */
  summary: { name: string; timezone: string; judge: string; budget: number; glance: number; offset: number };
  /** `idleSince` is the end of the last glance. While one runs, or if it never ended, `running` is true. */
  glance: { running: boolean; idleSince?: number; at?: number };
  /** How the watch last ran. `daemon` is unset for single ticks, and `stopped` is set by a clean stop. */
  process: { daemon?: { pid: number; host: string } | undefined; stopped: boolean };
  events: Record<string, EventState>;
  troubles: Record<string, Trouble>;
  /** Troubles that ended lately. One that returns is flapping, and must stay away for longer to end again. */
  ended: Record<string, { endedSince: number }>;
  /** Why each credential that a check rejected was rejected. */
  rejections: Record<string, string>;
  heartbeats: {
    armed: boolean;
    pings: Partial<Record<"alive" | "reasoning" | "witness", PingState>>;
    /** Why each check that answers `OK` and ignores the ping does. */
    deaf: Partial<Record<"alive" | "reasoning", string>>;
  };
  outbox: OutboxState;
  ledger: Ledger;
  /** Text that is committed, and may not have reached its file yet. */
  journal: JournalEntry[];
}

export interface EventState {
  event: WatchedEvent;
  watchedSince: number;
  /** Set while it lingers. */
  endedSince?: number | undefined;
  /** The last tick. `wake` is how long after it the next is due. */
  look?:
    | { at: number; lookedSince: number; wake: number; assessment?: Assessment; summary: string; tick: string }
    | undefined;
  /** Set while its ticks give no valid verdict. `count` is how many in a row. */
  failure?: (TickFailure & { count: number }) | undefined;
  /** A reason, other than a surprise, to bring the next tick forward. */
  summons?: string | undefined;
  handoff: string;
  /** Deep looks in a row that ended in no page. */
  fruitless?: { count: number; retryDue: number } | undefined;
  findings: Finding[];
  acknowledgements: Record<string, Progress>;
}

export interface TickFailure {
  kind: "blind" | "budget" | "rejected" | "other";
  reason: string;
}

/** Something wrong with the watch itself. */
export interface Trouble {
  headline: string;
  reason: string;
  failingSince: number;
  /** Set while it is not seen, and has not yet been gone for long enough to be over. */
  clearSince?: number | undefined;
  /** It has outlasted its patience. */
  active: boolean;
  /** While active, it withholds `alive`. */
  impairs: boolean;
  told: boolean;
  /** What to say when it is over, if anything. */
  recovery?: string | undefined;
}

export interface PingState {
  /** When it last counted, or for the witness, was last read. */
  at?: number | undefined;
  failure?: string | undefined;
}

export interface JournalEntry {
  /** A day of the findings log, or a month of closed findings. */
  book: "log" | "closed";
  period: string;
  text: string;
}

export function freshState(): WatchState {
  return {
    version: STATE_VERSION,
    savedAt: 0,
    summary: { name: "", timezone: "UTC", judge: "", budget: 0, glance: 0, offset: 0 },
    glance: { running: false },
    process: { stopped: true },
    events: dictionary(),
    troubles: dictionary(),
    ended: dictionary(),
    rejections: dictionary(),
    heartbeats: { armed: false, pings: {}, deaf: {} },
    outbox: { parcels: [], channels: dictionary() },
    ledger: {},
    journal: [],
  };
}

/** Makes a stored state safe to use: outside names as keys, and no stopwatch that starts in the future. */
export function reviveState(stored: WatchState, now: number): WatchState {
  const state = { ...freshState(), ...stored, process: { stopped: true } };
  state.events = dictionary(state.events);
  state.troubles = dictionary(state.troubles);
  state.outbox.channels = dictionary(state.outbox.channels);
  for (const channel of Object.values(state.outbox.channels)) channel.memory = dictionary(channel.memory);
  if (state.savedAt > now) shiftStopwatches(state, now - state.savedAt);
  changeStopwatches(state, (name, time) => Math.min(time, name.endsWith("Due") ? now + LONGEST_WAIT : now));
  return state;
}

export function shiftStopwatches(data: object, ms: number): void {
  changeStopwatches(data, (_name, time) => time + ms);
}

function changeStopwatches(data: object, change: (name: string, time: number) => number): void {
  for (const [name, value] of Object.entries(data)) {
    if (typeof value === "number" && /(Since|Due)$/.test(name))
      (data as Record<string, number>)[name] = change(name, value);
    // An event's fields come from outside, and may be named anything.
    else if (typeof value === "object" && value !== null && name !== "fields") changeStopwatches(value, change);
  }
}

export function isLive({ endedSince }: EventState): boolean {
  return endedSince === undefined;
}

/** Adds to an event's run of failed ticks, or with no failure, ends it. */
export function countFailure(owner: EventState, failure: TickFailure | undefined): void {
  owner.failure = failure && { ...failure, count: (owner.failure?.count ?? 0) + 1 };
}

/** Of every event. A watch that has never run has none. */
export function openFindings(state: WatchState | undefined): Finding[] {
  return Object.values(state?.events ?? {}).flatMap(({ findings }) => findings);
}

/** A trouble, if it was seen at the last glance. */
export function currentTrouble({ troubles }: WatchState, key: string): Trouble | undefined {
  return troubles[key]?.clearSince === undefined ? troubles[key] : undefined;
}

export function impairments({ troubles }: WatchState): Trouble[] {
  return Object.values(troubles).filter(
    ({ active, impairs, clearSince }) => active && impairs && clearSince === undefined,
  );
}
