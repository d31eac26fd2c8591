export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS: [RegExp, number][] = [
  [/^(ms|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, SECOND],
  [/^(m|mins?|minutes?)$/, MINUTE],
  [/^(h|hrs?|hours?)$/, HOUR],
  [/^(d|days?)$/, DAY],
  [/^(w|weeks?)$/, 7 * DAY],
];

/** Reads `30s`, `1h30m` or `2 minutes`. A bare number or a decimal comma is refused: either would be a guess. */
export function parseDuration(text: string): number | undefined {
  const typed = text.trim().toLowerCase().replace(/\s/g, " ");
  if (!/^(\d+(\.\d+)? *[a-z]+ *)+$/.test(typed)) return undefined;
  let total = 0;
  for (const [, amount, unit = ""] of typed.matchAll(/([\d.]+) *([a-z]+)/g)) {
    const size = UNITS.find(([spelling]) => spelling.test(unit))?.[1];
    if (size === undefined) return undefined;
    total += Number(amount) * size;
  }
  return total <= Number.MAX_SAFE_INTEGER ? Math.round(total) : undefined;
}

/** The two largest units: `45s`, `2m30s`, `3h`, `1d4h`. */
export function formatDuration(ms: number): string {
  if (ms > 0 && ms < SECOND) return `${Math.round(ms)}ms`;
  const seconds = Math.round(Math.max(0, ms) / SECOND);
  const parts = [
    [Math.floor(seconds / 86_400), "d"],
    [Math.floor(seconds / 3600) % 24, "h"],
    [Math.floor(seconds / 60) % 60, "m"],
    [seconds % 60, "s"],
  ] as const;
  const largest = parts.findIndex(([amount]) => amount > 0);
  if (largest < 0) return "0s";
  return parts
    .slice(largest, largest + 2)
    .map(([amount, unit]) => (amount > 0 ? `${amount}${unit}` : ""))
    .join("");
}
