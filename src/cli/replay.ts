import { InputError } from "../core/errors.js";
import { isTimeZone } from "../core/time.js";
import { readTable } from "../replay/csv.js";
import { replayTable } from "../replay/rows.js";
import { readLabels, score } from "../replay/score.js";
import { asJson, describeReplay, type Result } from "../replay/summary.js";
import { type CommonOptions, print, printJson } from "./output.js";
import { type JudgeOptions, withJudge } from "./replay-judge.js";

interface Options extends CommonOptions, JudgeOptions {
  labels?: string;
  timezone?: string;
}

export async function main(options: Options, file: string): Promise<number> {
  const { timezone } = options;
  if (timezone !== undefined && !isTimeZone(timezone))
    throw new InputError({ problem: `${timezone} is not a time zone`, remedy: "Use a name such as Europe/London." });
  const labels = options.labels === undefined ? undefined : await readLabels(options.labels, timezone);
  const table = await readTable(file, timezone);
  const run = await withJudge(options, (settings) => replayTable(table, settings));
  const span = { from: table.moments[0]!.at, to: run.stopped ? (run.looks.at(-1) ?? 0) : table.moments.at(-1)!.at };
  const result: Result = {
    source: file,
    run,
    span,
    zone: timezone ?? run.setup.timezone,
    rows: table.moments.length,
    signals: table.columns.length,
    notes: table.notes,
    score: labels && score(run, labels, span),
  };
  if (options.json) printJson(asJson(result));
  else print(...describeReplay(result));
  return run.stopped || run.failures.length > 0 ? 1 : 0;
}
