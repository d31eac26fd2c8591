import { z } from "zod";
import { formatDuration } from "../core/duration.js";
import { nearest } from "../core/text.js";
import { localDateTime } from "../core/time.js";
import type { Finding } from "../findings/finding.js";
import { defineTool, type Tool } from "../models/tool-loop.js";
import { formatRange } from "../signals/describe.js";
import { bucketsOf } from "../signals/envelope.js";
import type { History } from "../signals/history.js";
import { renderPoints } from "../signals/render.js";
import { pointsOf } from "../signals/series.js";

const FINDINGS_SHOWN = 15;

export function historyTool(history: History, now: number, zone: string): Tool {
  const description =
    "A signal's longer history: its latest readings, and its range for each quarter hour of up to two days.";
  return defineTool("signal_history", description, z.object({ signal: z.string() }), ({ signal }) => {
    const series = history.series.get(signal);
    if (!series) {
      const guess = nearest(signal.slice(0, 200), history.series.keys());
      throw new Error(`There is no signal ${signal}.${guess ? ` Did you mean ${guess}?` : ""}`);
    }
    const points = pointsOf(series);
    return [
      `States: ${series.states.map(([at, state]) => `${state} from ${localDateTime(at, zone)}`).join(", then ")}`,
      ...(points.length > 0 ? [`Readings, ${renderPoints(points, now)}`] : []),
      ...bucketsOf(series.level).map((bucket) => `${localDateTime(bucket.at, zone)} ${formatRange(bucket)}`),
    ].join("\n");
  });
}

/** `lookUp` gives the latest closed findings that `wanted` accepts. */
export function earlierFindingsTool(
  lookUp: (most: number, wanted: (finding: Finding) => boolean) => Promise<Finding[]>,
  zone: string,
): Tool {
  const input = z.object({ about: z.string().optional().describe("Text in the id, title or signals") });
  return defineTool(
    "earlier_findings",
    "Closed findings of any event, the latest first.",
    input,
    async ({ about = "" }) => {
      const mentions = ({ id, title, signals }: Finding) =>
        `${id} ${title} ${signals.join(" ")}`.toLowerCase().includes(about.toLowerCase());
      const lines = (await lookUp(FINDINGS_SHOWN, mentions)).map(
        ({ id, title, openedAt, seenAt, announced, ending, signals, reasoning }) =>
          `${localDateTime(openedAt, zone)} ${id}: ${title}. ${announced ? "Paged" : "Never paged"}; seen for ` +
          `${formatDuration(seenAt - openedAt)}; ${ending}. Cited ${signals.join(", ")}. ${reasoning}`,
      );
      return lines.join("\n") || "None.";
    },
  );
}
