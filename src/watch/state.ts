import { dictionary } from "../core/dictionary.js";
import type { WatchedEvent } from "../core/event.js";
import type { Assessment } from "../core/verdict.js";
import type { Finding } from "../findings/finding.js";
import type { Progress } from "../findings/standing.js";
import type { Ledger } from "../models/budget.js";
import type { OutboxState } from "../notify/outbox.js";

export const STATE_VERSION = 1;

/**
 * All that must survive a restart, written in one piece. A field whose name ends in `Since` or `Due` is a stopwatch,
 * and moves with the clock when that jumps, so that durations stay true. One that ends in `At` is a date, and stays.
 */
export interface WatchState {
  version: typeof STATE_VERSION;
  savedAt: number;
  /** What `status` needs of the config, so that it need not read it. */
  summary: { name: string; timezone: string; judge: string; budget: number; glance: number; longestGap: number };
  /** `idleSince` is the end of the last glance. While one runs, or if it never ended, `running` is true. */
  glance: { running: boolean; idleSince?: number; at?: number };
  /** How the watch last ran. `daemon` is unset for single ticks, and `stopped` is set by a clean stop. */
  process: { daemon?: { pid: number; host: string } | undefined; stopped: boolean };
  events: Record<string, EventState>;
  troubles: Record<string, Trouble>;
  /** Why each credential that a check rejected was rejected. */
  rejections: Record<string, string>;
  heartbeats: { armed: boolean; pings: Partial<Record<"alive" | "reasoning" | "witness", PingState>> };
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
  /** Set while its ticks give no valid verdict. */
  failure?:
    | { reason: string; kind: "blind" | "budget" | "rejected" | "other"; count: number; failingSince: number }
    | undefined;
  /** A reason, other than a surprise, to bring the next tick forward. */
  summons?: string | undefined;
  handoff: string;
  /** Deep looks in a row that ended in no page. */
  fruitless?: { count: number; retryDue: number } | undefined;
  findings: Finding[];
  acknowledgements: Record<string, Progress>;
}

/** Something wrong with the watch itself. */
export interface Trouble {
  headline: string;
  reason: string;
  failingSince: number;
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
    summary: { name: "", timezone: "UTC", judge: "", budget: 0, glance: 0, longestGap: 0 },
    glance: { running: false },
    process: { stopped: true },
    events: dictionary(),
    troubles: dictionary(),
    rejections: dictionary(),
    heartbeats: { armed: false, pings: {} },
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
  return state;
}

export function shiftStopwatches(data: object, ms: number): void {
  for (const [name, value] of Object.entries(data)) {
    if (typeof value === "number" && /(Since|Due)$/.test(name)) (data as Record<string, number>)[name] = value + ms;
    // An event's fields come from outside, and may be named anything.
    else if (typeof value === "object" && value !== null && name !== "fields") shiftStopwatches(value, ms);
  }
}

export function isLive({ endedSince }: EventState): boolean {
  return endedSince === undefined;
}

export function impairments({ troubles }: WatchState): Trouble[] {
  return Object.values(troubles).filter(({ active, impairs }) => active && impairs);
}
