import { z } from "zod";
import { sleep } from "../core/clock.js";
import { MINUTE, SECOND } from "../core/duration.js";
import type { ReadContext } from "./source.js";

/** Running totals, by group and then by series. */
export type Totals = Record<string, Record<string, number>>;

const marks = z.array(z.object({ at: z.number(), totals: z.record(z.string(), z.record(z.string(), z.number())) }));

const FIRST_WINDOW = SECOND;
/** An average over more than this says little of now. */
const LONGEST_WINDOW = 15 * MINUTE;

/**
 * Takes a sample, and tells how fast its totals rose over about the last `window`. With no earlier totals to go by, as
 * on the first read, it takes a second sample a moment later: a rate is never absent or unknown for want of history.
 */
export async function sampleWithRates<T extends { totals: Totals }>(
  take: () => Promise<T>,
  window: number,
  { clock, memory, signal }: ReadContext,
) {
  let sample = await take();
  let now = clock.now();
  const groups = Object.keys(sample.totals);
  let past = (marks.safeParse(memory.counters).data ?? []).filter(
    ({ at, totals }) => at <= now && now - at <= LONGEST_WINDOW && groups.every((group) => group in totals),
  );
  const rising = groups.some((group) => Object.keys(sample.totals[group] ?? {}).length > 0);
  const from = past.findLast(({ at }) => now - at >= window) ?? past[0] ?? { at: now, totals: sample.totals };
  if (rising && now - from.at < FIRST_WINDOW) {
    await sleep(clock, FIRST_WINDOW, signal);
    sample = await take();
    now = clock.now();
  }
  past = [from, ...past.filter(({ at }) => at > from.at)];
  if (past.every(({ at }) => now - at >= window / 2)) past.push({ at: now, totals: sample.totals });
  memory.counters = past;

  const seconds = Math.max(FIRST_WINDOW, now - from.at) / SECOND;
  function rate(group: string, series: string): number {
    const [before, after] = [from.totals[group]?.[series], sample.totals[group]?.[series]];
    // A series that has just appeared may have been counting unseen, so its total is not taken for a burst.
    if (before === undefined || after === undefined) return 0;
    return (after < before ? after : after - before) / seconds;
  }
  return { sample, rate };
}
