import { isExists } from "date-fns/isExists";
import { DAY, MINUTE, SECOND } from "./duration.js";
import { fromWallTime } from "./time.js";

const MONTHS = "january february march april may june july august september october november december".split(" ");
const TIME_OF_DAY =
  /(?:t|,? +(?:at +)?)(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))? *([ap]m)? *(z|utc|gmt|(?:utc|gmt)?[+-]\d\d(?::?\d\d)?)?$/;
/** Past any real spelling. The search for a time of day is quadratic in a run of spaces. */
const LONGEST = 100;
const EPOCH_UNITS = [SECOND, 1, 1e-3, 1e-6];
const [YEAR_2000, YEAR_2100] = [Date.UTC(2000, 0), Date.UTC(2100, 0)];

/**
 * An instant from an epoch number or a written time. Nothing is guessed: a time without an offset needs `zone`, and
 * a date that reads two ways is refused. Throws an Error that names the cause.
 */
export function parseTimestamp(value: unknown, zone?: string): number {
  if (value instanceof Date) return value.getTime();
  if (typeof value !== "string" && typeof value !== "number") throw new Error("it is not a timestamp");
  const text = normalised(String(value));
  if (typeof value === "number" || /^\d+(\.\d+)?$/.test(text)) return fromEpoch(Number(value));

  const time = TIME_OF_DAY.exec(text);
  const day = parseDay(time ? text.slice(0, time.index) : text, value);
  const [, hours = "0", minutes = "0", seconds = "0", half, offset] = time ?? [];
  const hour = half ? (Number(hours) % 12) + (half === "pm" ? 12 : 0) : Number(hours);
  const second = Number(seconds.replace(",", "."));
  if (Number(hours) > (half ? 12 : 23) || Number(minutes) > 59 || second >= 61)
    throw new Error(`"${value}" is not a time of day`);
  const wall = day + (hour * 60 + Number(minutes)) * MINUTE + Math.round(second * SECOND);
  if (offset) return wall - parseOffset(offset);
  if (!zone) throw new Error(`"${value}" has no time zone`);
  return fromWallTime(wall, zone);
}

/** As `parseTimestamp`, but a date alone lasts to the end of that day. */
export function parseLastMoment(text: string, zone: string): number {
  const typed = normalised(text);
  return TIME_OF_DAY.test(typed) ? parseTimestamp(text, zone) : fromWallTime(parseDay(typed, text) + DAY, zone);
}

/** Systems put a narrow no-break space before PM. */
function normalised(typed: string): string {
  const text = typed.trim();
  if (text.length > LONGEST) throw new Error("it is too long to be a timestamp");
  return text.toLowerCase().replace(/\s/g, " ");
}

/** Within one century, seconds, milliseconds, microseconds and nanoseconds cannot be taken for one another. */
function fromEpoch(amount: number): number {
  const at = EPOCH_UNITS.map((unit) => amount * unit).find((ms) => ms >= YEAR_2000 && ms < YEAR_2100);
  if (at === undefined) throw new Error(`${amount} is not an epoch time between the years 2000 and 2100`);
  return Math.round(at);
}

function parseOffset(offset: string): number {
  const [, sign, hours = 0, minutes = 0] = /([+-])(\d\d):?(\d\d)?/.exec(offset) ?? [];
  if (Number(hours) > 23 || Number(minutes) > 59) throw new Error(`${offset} is not an offset from UTC`);
  return (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * MINUTE;
}

function parseDay(text: string, typed: string): number {
  const words = text
    .replace(/^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +/, "")
    .replace(/(\d)(st|nd|rd|th)\b/, "$1")
    .split(/[-/., ]+/)
    .filter(Boolean);
  const [year = 0, month = 0, day = 0] = words.length === 3 ? orderDate(words, typed) : [];
  if (year < 1000 || !isExists(year, month - 1, day)) throw new Error(`"${typed}" is not a date such as 2027-03-01`);
  return Date.UTC(year, month - 1, day);
}

function orderDate(words: string[], typed: string): number[] {
  const named = words.map((word) => (word.length < 3 ? 0 : MONTHS.findIndex((month) => month.startsWith(word)) + 1));
  const [first = 0, second = 0, third = 0] = words.map((word, index) => named[index] || Number(word));
  if (first >= 1000) return [first, second, third];
  if (named[0]) return [third, first, second];
  if (named[1] || first > 12 || first === second) return [third, second, first];
  if (second > 12) return [third, first, second];
  throw new Error(`"${typed}" could be day first or month first: write it as year-month-day`);
}
