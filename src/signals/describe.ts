import { formatDuration } from "../core/duration.js";
import { formatNumber } from "../core/text.js";
import type { Range } from "./envelope.js";
import { NUMERIC, type Point } from "./series.js";
import type { Oddity } from "./surprise.js";
import type { SignalView } from "./view.js";

const ODDITIES: Record<Oddity, string> = {
  high: "is above its usual range",
  low: "is below its usual range",
  fast: "is moving faster than usual",
  slow: "is moving more slowly than usual",
  reversed: "has gone backwards",
  stopped: "has stopped moving",
  changed: "has changed from its usual state",
};

const BARS = "▁▂▃▄▅▆▇█";

export function formatRange({ low, high }: Range, between = ".."): string {
  const [from, to] = [formatNumber(low), formatNumber(high)];
  return from === to ? from : `${from}${between}${to}`;
}

/** `2..14`, or `+3..9/min` for a running total. */
export function formatUsual({ usual, pace }: SignalView, between?: string): string | undefined {
  if (!usual) return undefined;
  return pace === undefined
    ? formatRange(usual, between)
    : `${usual.low < 0 ? "" : "+"}${formatRange(usual, between)}/min`;
}

/** What is odd about a signal, to follow its name. */
export function describeOddity(view: SignalView): string | undefined {
  if (view.deviation?.kind === "changed" && view.value === null) return "has turned absent";
  return view.deviation ? ODDITIES[view.deviation.kind] : view.surprise;
}

/** Where a signal has come from, in words: `up from 8 in 4m; usually 2 to 14`. Needs a view with its history. */
export function describeTrend(view: SignalView, at: number): string {
  const usual = formatUsual(view, " to ");
  return [view.unknown ?? movement(view, at), usual && `usually ${usual}`].filter(Boolean).join("; ");
}

function movement(view: SignalView, at: number): string {
  const { value, points = [], states = [], usual } = view;
  const still = `unchanged for ${formatDuration(view.unchangedFor)}`;
  if (typeof value !== "number") {
    const before = states.at(-2)?.[1];
    const last = before === NUMERIC ? points.at(-1)?.[1] : before;
    if (last === undefined) return view.unchangedFor > 0 ? still : "first reading";
    const when = view.unchangedFor > 0 ? `${formatDuration(view.unchangedFor)} ago` : "now";
    return `was ${typeof last === "number" ? formatNumber(last) : last} until ${when}`;
  }
  if (points.length < 2) return "first reading";
  if (view.pace) return `${view.pace > 0 ? "rising" : "falling"} by ${formatNumber(Math.abs(view.pace))}/min`;
  if (view.pace === 0) return still;
  const lastUsual = view.deviation && usual && points.findLast(([, then]) => then >= usual.low && then <= usual.high);
  const [then, from] = lastUsual || points[Math.max(0, points.length - 11)]!;
  if (!view.deviation && usual && value >= usual.low && value <= usual.high && from >= usual.low && from <= usual.high)
    return "steady";
  if (from === value || view.deviation?.kind === "stopped") return view.unchangedFor > 0 ? still : "steady";
  return `${value > from ? "up" : "down"} from ${formatNumber(from)} in ${formatDuration(at - then)}`;
}

export function sparkline(points: Point[], width = 16): string {
  const values = points.slice(-width).map(([, value]) => value);
  if (values.length < 3) return "";
  const low = Math.min(...values);
  const span = Math.max(...values) - low || 1;
  return values.map((value) => BARS[Math.round(((value - low) / span) * (BARS.length - 1))]).join("");
}
