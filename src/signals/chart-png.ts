// A program: given a list of panels as JSON, it prints a PNG in base64. It runs apart from the daemon, which would
// never get the renderer's WebAssembly memory back.
import { readFile } from "node:fs/promises";
import { initWasm, Resvg } from "@resvg/resvg-wasm";
import { formatDuration } from "../core/duration.js";
import { clip, formatNumber, oneLine } from "../core/text.js";
import { escapeHtml, lineChart } from "./chart.js";

interface Panel {
  label: string;
  points: [at: number, value: number][];
}

const [WIDTH, PANEL, MARGIN, AXIS] = [720, 150, 20, 100];
const PLOT = WIDTH - AXIS - MARGIN;

function text(x: number, y: number, words: string, style = 'fill="#667085" font-size="16"'): string {
  return `<text x="${x}" y="${y}" ${style}>${escapeHtml(clip(oneLine(words), 64))}</text>`;
}

function drawPanels(panels: Panel[]): string {
  const times = panels.flatMap(({ points }) => points.map(([at]) => at));
  const [from, to] = [Math.min(...times), Math.max(...times)];
  const drawn = panels.map(({ label, points }, index) => {
    const { svg, range } = lineChart({ label: "", from, to, points, width: PLOT });
    const { low = 0, high = 0 } = range ?? {};
    const ticks = low === high ? [[96, low] as const] : [[52, high] as const, [140, low] as const];
    return `<g transform="translate(0 ${index * PANEL})">
      ${text(MARGIN, 30, label, 'fill="#101828" font-size="20"')}
      <rect x="${MARGIN}" y="40" width="${PLOT}" height="100" fill="#f2f4f7"/>
      ${svg.replace("<svg", `<svg x="${MARGIN}" y="40" width="${PLOT}" height="100" fill="none" stroke="#175cd3" stroke-width="3" stroke-linejoin="round" stroke-linecap="round"`)}
      ${ticks.map(([y, value]) => text(MARGIN + PLOT + 8, y, formatNumber(value))).join("")}</g>`;
  });
  const foot = panels.length * PANEL + 14;
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${foot + 14}" font-family="Inter">${drawn.join("")}
    ${text(MARGIN, foot, `${formatDuration(to - from)} earlier`)}
    ${text(MARGIN + PLOT, foot, "latest", 'fill="#667085" font-size="16" text-anchor="end"')}</svg>`;
}

const packaged = (name: string) => readFile(new URL(import.meta.resolve(name)));
await initWasm(await packaged("@resvg/resvg-wasm/index_bg.wasm"));
// The renderer sees no system font, and leaves out text that it has no font for.
const font = { fontBuffers: [await packaged("@fontsource/inter/files/inter-latin-400-normal.woff2")] };
const svg = drawPanels(JSON.parse(process.argv[2] ?? "[]") as Panel[]);
process.stdout.write(Buffer.from(new Resvg(svg, { font, background: "white" }).render().asPng()).toString("base64"));
