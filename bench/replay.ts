import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { parse } from "csv-parse/sync";
import { folderWith } from "../test/support/serve.js";
import { casesIn } from "./cases.js";
import { type Figure, ms, timeInTurns, times } from "./figures.js";
import { closing, succeed } from "./rig.js";

const ROWS = 25_000;

/** The whole command, Node's start included, against parsing alone in a process that is already warm. */
export async function replaySpeed(folder: string): Promise<Figure[]> {
  const texts = casesIn(folder).map(({ csv }) =>
    String(csv.endsWith(".gz") ? gunzipSync(readFileSync(csv)) : readFileSync(csv)),
  );
  const lines = texts
    .reduce((a, b) => (b.length > a.length ? b : a))
    .trimEnd()
    .split("\n")
    .slice(0, ROWS + 1);
  const file = join(closing(folderWith({ "telemetry.csv": lines.join("\n") })).dir, "telemetry.csv");
  const parseOnly = async () => parse(readFileSync(file)).map((row) => row.map(Number));
  const [parsing, replaying] = await timeInTurns([parseOnly, () => succeed(["replay", file, "--json"])], 3);
  return [
    {
      measure: `${lines.length - 1} rows by ${lines[0]!.split(",").length - 1} signals`,
      figure: `${ms(replaying!)}, ${times(replaying! / parsing!)}`,
      beside: `csv-parse ${ms(parsing!)}`,
      target: "10x",
      holds: replaying! <= 10 * parsing!,
    },
  ];
}
