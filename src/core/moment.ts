import { DAY, parseDuration } from "./duration.js";
import { describeError, InputError } from "./errors.js";
import { localDay } from "./time.js";
import { parseTimestamp } from "./timestamp.js";

/** A moment as an operator types it: `40m` ago, the latest `09:30`, or a date and time. */
export function parseMoment(typed: string, zone: string | undefined, now: number): number {
  const ago = parseDuration(typed.replace(/ ago\s*$/i, ""));
  if (ago !== undefined) return now - ago;
  try {
    if (!/^\d\d?:\d\d(:\d\d)? *([ap]m)?$/i.test(typed.trim())) return parseTimestamp(typed, zone);
    const on = (day: number) => parseTimestamp(`${localDay(day, zone ?? "UTC")} ${typed.trim()}`, zone);
    return on(now) <= now ? on(now) : on(now - DAY);
  } catch (error) {
    throw new InputError({
      problem: describeError(error),
      remedy: "Write a time such as 2027-03-01T09:30Z, or how long ago: 40m.",
    });
  }
}
