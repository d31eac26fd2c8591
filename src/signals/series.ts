import { MINUTE } from "../core/duration.js";
import type { Scalar } from "../core/event.js";
import { type Cell, formatValue, type Reading } from "../core/reading.js";
import { type Envelope, emptyEnvelope, enclose, type Range, stretch } from "./envelope.js";

export type Point = [at: number, value: number];

/** The state of a signal while it has a numeric value. Other states are the value as shown: `"live"`, `absent`. */
export const NUMERIC = "a number";

const KEPT_POINTS = 60;
const KEPT_STATES = 8;
/** Readings wait this long before they count as usual, so that a fault cannot become its own baseline. */
const SETTLING = 15 * MINUTE;
/** Tallies are halved at this many readings, so that a signal's character can change. */
const TALLY_LIMIT = 720;

/** All that is remembered of one signal. Plain data of a bounded size. */
export interface Series {
  cell?: Cell | undefined;
  firstAt: number;
  changedAt: number;
  value: Scalar | null;
  /** The latest readings. A value is NaN (null once stored) where the signal was not a number. */
  times: number[];
  values: number[];
  /** How many of those, from the end, have yet to settle. */
  unsettled: number;
  states: [at: number, state: string][];
  usualState?: string | undefined;
  level: Envelope;
  /** Change per minute. */
  pace: Envelope;
  /** Tallies of settled, normal readings. */
  tally: { readings: number; rises: number; falls: number; switches: number };
  /** The longest that it normally stands still, in readings, and for how many it has stood still now. */
  longestStill: number;
  still: number;
  /** Readings up to this time were taken during an open finding. */
  frozenTo: number;
  sinceLook?: Range | undefined;
  /** For how many readings in a row it has been unusual, and the time of the first of them. */
  streak: number;
  streakAt: number;
}

export function startSeries(at: number, cell?: Cell): Series {
  return {
    cell,
    firstAt: at,
    changedAt: at,
    value: null,
    times: [],
    values: [],
    unsettled: 0,
    states: [],
    usualState: undefined,
    level: emptyEnvelope(),
    pace: emptyEnvelope(),
    tally: { readings: 0, rises: 0, falls: 0, switches: 0 },
    longestStill: 0,
    still: 0,
    frozenTo: 0,
    sinceLook: undefined,
    streak: 0,
    streakAt: at,
  };
}

export function stateOf(reading: Reading): string {
  return typeof reading.value === "number" ? NUMERIC : formatValue(reading);
}

export function currentState(series: Series): string | undefined {
  return series.states[series.states.length - 1]?.[1];
}

export function extend(series: Series, at: number, reading: Reading, frozen: boolean): void {
  const { value } = reading;
  const state = stateOf(reading);
  if (state !== currentState(series) && series.states.push([at, state]) > KEPT_STATES) series.states.shift();
  if (frozen) series.frozenTo = at;
  if (reading.unknown === undefined) noteMovement(series, at, value);
  if (typeof value === "number") stretch((series.sinceLook ??= { low: value, high: value }), value);

  series.times.push(at);
  series.values.push(typeof value === "number" ? value : Number.NaN);
  series.unsettled++;
  const settledTo = at - Math.min(SETTLING, (at - series.firstAt) / 3);
  while (series.unsettled > 1) {
    const index = series.times.length - series.unsettled;
    if (series.times[index]! > settledTo && series.unsettled < KEPT_POINTS) break;
    settle(series, index);
    series.unsettled--;
  }
  if (series.times.length > KEPT_POINTS) {
    series.times.shift();
    series.values.shift();
  }
}

function noteMovement(series: Series, at: number, value: Scalar | null): void {
  if (value === series.value) {
    series.still++;
    return;
  }
  if (at > series.frozenTo) series.longestStill = Math.max(series.longestStill, series.still);
  series.value = value;
  series.changedAt = at;
  series.still = 0;
}

function settle(series: Series, index: number): void {
  const at = series.times[index]!;
  const value = series.values[index]!;
  const pace = paceAt(series, index);
  const abnormal = at <= series.frozenTo;
  if (!Number.isNaN(value)) enclose(series.level, at, value, abnormal);
  if (abnormal) return;

  const { tally, states } = series;
  const state = Number.isNaN(value) ? (states.findLast(([since]) => since <= at) ?? states[0])?.[1] : NUMERIC;
  if (state === "unknown") return;
  if (state !== (series.usualState ?? state) || (index > 0 && states.length === KEPT_STATES && at < states[0]![0]))
    tally.switches++;
  series.usualState = state;
  if (pace > 0) tally.rises++;
  if (pace < 0) tally.falls++;
  if (pace * heading(series) >= 0) enclose(series.pace, at, pace, false);
  if (++tally.readings >= TALLY_LIMIT) {
    for (const key of ["readings", "rises", "falls", "switches"] as const) tally[key] /= 2;
    series.longestStill *= 0.75;
  }
}

/** Change per minute over the `steps` readings up to the one at `index`. NaN where either end is not a number. */
export function paceAt({ times, values }: Series, index: number, steps = 1): number {
  const from = Math.max(0, index - steps);
  if (times[index] === times[from]) return Number.NaN;
  return ((values[index]! - values[from]!) * MINUTE) / (times[index]! - times[from]!);
}

/** 1 if it only rises, -1 if it only falls, else NaN. A rare step the other way is a counter's reset. */
export function heading({ tally: { rises, falls } }: Series): number {
  return falls * 50 <= rises ? 1 : rises * 50 <= falls ? -1 : Number.NaN;
}

/** A running total, or a countdown, is always beyond its past values, so it is judged by its pace. */
export function runs(series: Series): boolean {
  return Math.max(series.tally.rises, series.tally.falls) >= 4 && !Number.isNaN(heading(series));
}

export function pointsOf({ times, values }: Series, until = Number.POSITIVE_INFINITY, most = KEPT_POINTS): Point[] {
  const points: Point[] = [];
  for (let index = Math.max(0, times.length - most); index < times.length && times[index]! <= until; index++) {
    if (!Number.isNaN(values[index])) points.push([times[index]!, values[index]!]);
  }
  return points;
}

/** Undoes what JSON did to a stored series. */
export function reviveSeries(stored: Series): Series {
  return { ...startSeries(0), ...stored, values: stored.values.map((value) => value ?? Number.NaN) };
}

/** Follows a clock that was set back, so that time in a series only runs forward. */
export function shiftSeries(series: Series, ms: number): void {
  series.firstAt += ms;
  series.changedAt += ms;
  series.frozenTo += ms;
  series.streakAt += ms;
  for (const state of series.states) state[0] += ms;
  for (const times of [series.times, series.level.at, series.pace.at]) {
    for (let index = 0; index < times.length; index++) times[index]! += ms;
  }
}
