import { formatDuration } from "../core/duration.js";
import { LIMITS } from "../core/limits.js";
import { formatValue } from "../core/reading.js";
import { clip, count, formatNumber } from "../core/text.js";
import { describeOddity, formatRange, formatUsual } from "./describe.js";
import type { Point } from "./series.js";
import { attention, type SignalView } from "./view.js";

const POINTS_SHOWN = 16;
const DETAIL_CHARACTERS = 8000;
const LONGEST_VALUE = 200;

/** The signals as the model reads them: the unusual first and in full, then a line for each other. It is bounded. */
export function renderSignals(views: SignalView[], at: number): string {
  const ranked = views.toSorted((a, b) => priority(b) - priority(a));
  const shown = new Set(ranked.slice(0, LIMITS.promptSignals));
  const featured = new Set(ranked.slice(0, LIMITS.promptHistories).filter((view) => attention(view) > 0));
  const others = views.filter((view) => shown.has(view) && !featured.has(view));
  const originsOf = originLabeller();
  const detailOf = detailBudget();

  const lines: string[] = [];
  if (featured.size > 0) lines.push("Unusual, or cited by an open finding:");
  for (const view of featured) lines.push(...inFull(view, originsOf(view), at), ...detailOf(view));
  if (others.length > 0) {
    lines.push(
      featured.size > 0 ? "\nOther signals:" : "Signals, of which none that could be read is statistically unusual:",
    );
    lines.push("name|origin|now|since last look|usual|yesterday|unchanged for|meaning");
  }
  for (const view of others) {
    const history = view.stirring && view.points ? [`  history, ${renderPoints(view.points, at)}`] : [];
    lines.push(inBrief(view, originsOf(view)), ...history, ...detailOf(view));
  }
  if (views.length > shown.size) lines.push(leftOut(ranked.slice(shown.size)));
  return lines.join("\n");
}

/** Among ordinary readings, the unknown come first and the cells of tables last. */
function priority(view: SignalView): number {
  return attention(view) || (view.unknown !== undefined || view.stirring ? 0.5 : view.cell ? 0 : 0.25);
}

/** Short labels stand for origins, which are long and say more than the model needs. */
function originLabeller(): (view: SignalView) => string {
  const labels = new Map<string, string>();
  const label = (origin: string) => {
    if (!labels.has(origin)) labels.set(origin, `o${labels.size + 1}`);
    return labels.get(origin);
  };
  return (view) => (view.evidence ? view.origins.map(label).join("+") : "context");
}

function detailBudget(): (view: SignalView) => string[] {
  let left = DETAIL_CHARACTERS;
  return ({ detail = [] }) => {
    const lines = detail.filter((line) => (left -= line.length) >= 0).map((line) => `  · ${line}`);
    return lines.length < detail.length
      ? [...lines, `  · (${count(detail.length - lines.length, "line")} left out)`]
      : lines;
  };
}

function valueNow(view: SignalView): string {
  if (view.unknown !== undefined) return `unknown (${clip(view.unknown, LONGEST_VALUE)})`;
  const pace = view.pace === undefined ? "" : ` (${view.pace < 0 ? "" : "+"}${formatNumber(view.pace)}/min)`;
  return clip(formatValue(view), LONGEST_VALUE) + pace;
}

function inBrief(view: SignalView, origins: string): string {
  const { sinceLook, yesterday, unchangedFor } = view;
  const oddity = describeOddity(view);
  return [
    view.name,
    origins,
    valueNow(view) + (oddity ? ` (${oddity})` : ""),
    sinceLook && sinceLook.low !== sinceLook.high ? formatRange(sinceLook) : "",
    formatUsual(view) ?? "",
    yesterday ? formatRange(yesterday) : "",
    unchangedFor > 0 ? formatDuration(unchangedFor) : "",
    clip(view.about ?? "", LIMITS.textCharacters),
  ]
    .join("|")
    .replace(/\|+$/, "");
}

function inFull(view: SignalView, origins: string, at: number): string[] {
  const { sinceLook, yesterday, unchangedFor, points = [], states } = view;
  const usual = formatUsual(view);
  const facts = [
    describeOddity(view),
    sinceLook && `since last look ${formatRange(sinceLook)}`,
    usual && `usual ${usual}`,
    yesterday && `yesterday ${formatRange(yesterday)}`,
    unchangedFor > 0 && `unchanged for ${formatDuration(unchangedFor)}`,
  ];
  const changes = states?.map(([since, state]) => `${clip(state, 60)} from ${formatDuration(at - since)} ago`);
  return [
    `${view.name} [${origins}] = ${valueNow(view)}: ${facts.filter(Boolean).join("; ")}`,
    view.about && `  meaning: ${clip(view.about, LIMITS.textCharacters)}`,
    points.length > 1 && `  history, ${renderPoints(points.slice(-POINTS_SHOWN), at)}`,
    changes && `  states: ${changes.join(", then ")}`,
  ].filter((line) => typeof line === "string" && line !== "") as string[];
}

/** `7m30s ago to now: 4 6 5 35` */
export function renderPoints(points: Point[], at: number): string {
  const ago = ([then]: Point) => (then >= at ? "now" : `${formatDuration(at - then)} ago`);
  return `${ago(points[0]!)} to ${ago(points.at(-1)!)}: ${points.map(([, value]) => formatNumber(value)).join(" ")}`;
}

function leftOut(views: SignalView[]): string {
  const sources = [...new Set(views.map(({ name }) => name.split(".")[0]))];
  const unusual = views.filter((view) => view.deviation).length;
  return `Left out for length: ${count(views.length, "reading")} of ${clip(sources.join(", "), 300)}, ${unusual} of them unusual.`;
}
