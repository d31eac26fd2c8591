import { MINUTE } from "../core/duration.js";

export interface Range {
  low: number;
  high: number;
}

export interface Bucket extends Range {
  at: number;
}

export const BUCKET = 15 * MINUTE;
/** Counted in buckets that hold readings, so that a pause or a slow cadence does not empty them. */
const RECENT_BUCKETS = 24;
const USUAL_BUCKETS = 96;
const KEPT_BUCKETS = 192;
/** One bucket in this many is ignored at each end of the usual range, so that one spike does not hide the next. */
const ONE_OUTLIER_IN = 32;

/** Parallel arrays, because V8 stores plain numbers unboxed and JSON keeps them as they are. */
export interface Envelope {
  at: number[];
  low: number[];
  high: number[];
  /** True for readings taken during an open finding. They are kept, but teach nothing about what is usual. */
  abnormal: boolean[];
  /** Over six hours of normal readings. */
  recent?: Range;
  /** Over a day of normal readings, without the most extreme quarter hours. */
  usual?: Range;
}

export function emptyEnvelope(): Envelope {
  return { at: [], low: [], high: [], abnormal: [], recent: undefined, usual: undefined };
}

/** Adds a reading to the lowest and highest of its quarter hour. */
export function enclose(envelope: Envelope, at: number, value: number, abnormal: boolean): void {
  const last = envelope.at.length - 1;
  if (last >= 0 && at < envelope.at[last]! + BUCKET && envelope.abnormal[last] === abnormal) {
    if (value < envelope.low[last]!) envelope.low[last] = value;
    if (value > envelope.high[last]!) envelope.high[last] = value;
    if (abnormal) return;
    if (envelope.recent) stretch(envelope.recent, value);
    if (envelope.usual && last < ONE_OUTLIER_IN - 1) stretch(envelope.usual, value);
    return;
  }
  envelope.at.push(at);
  envelope.low.push(value);
  envelope.high.push(value);
  envelope.abnormal.push(abnormal);
  if (envelope.at.length > KEPT_BUCKETS) dropOldest(envelope);
  if (abnormal) return;
  envelope.recent = normalRange(envelope, RECENT_BUCKETS);
  envelope.usual = normalRange(envelope, USUAL_BUCKETS);
}

export function stretch(range: Range, value: number): void {
  if (value < range.low) range.low = value;
  if (value > range.high) range.high = value;
}

export function bucketsOf({ at, low, high }: Envelope): Bucket[] {
  return at.map((start, index) => ({ at: start, low: low[index]!, high: high[index]! }));
}

/** The lowest and highest in the buckets that touch `from` to `to`. */
export function rangeBetween({ at, low, high }: Envelope, from: number, to: number): Range | undefined {
  let range: Range | undefined;
  for (let index = at.length - 1; index >= 0 && at[index]! + BUCKET > from; index--) {
    if (at[index]! > to) continue;
    range ??= { low: low[index]!, high: high[index]! };
    stretch(range, low[index]!);
    stretch(range, high[index]!);
  }
  return range;
}

/** Over the latest normal buckets. */
function normalRange({ low, high, abnormal }: Envelope, most: number): Range {
  const lowest: number[] = [];
  const highest: number[] = [];
  const kept = Math.floor(most / ONE_OUTLIER_IN) + 1;
  let buckets = 0;
  for (let index = low.length - 1; index >= 0 && buckets < most; index--) {
    if (abnormal[index]) continue;
    keepLargest(lowest, -low[index]!, kept);
    keepLargest(highest, high[index]!, kept);
    buckets++;
  }
  const outliers = Math.floor(buckets / ONE_OUTLIER_IN);
  // For a signal that is flat but for its spikes, the spikes are the only measure of how far it can move.
  const ignored = -lowest[outliers]! < highest[outliers]! ? outliers : 0;
  return { low: -lowest[ignored]!, high: highest[ignored]! };
}

/** Keeps `largest` in falling order, and no longer than `kept`. It runs too often for a sort. */
function keepLargest(largest: number[], value: number, kept: number): void {
  let place = largest.length;
  if (place === kept && value <= largest[--place]!) return;
  for (; place > 0 && largest[place - 1]! < value; place--) largest[place] = largest[place - 1]!;
  largest[place] = value;
}

/** However long a finding lasts, it does not push out the normal readings from before it. */
function dropOldest({ at, low, high, abnormal }: Envelope): void {
  let normal = 0;
  for (const flag of abnormal) if (!flag) normal++;
  const index = normal > USUAL_BUCKETS ? 0 : abnormal.indexOf(true);
  for (const column of [at, low, high, abnormal]) column.splice(index, 1);
}
