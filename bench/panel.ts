import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DAY, MINUTE } from "../dist/core/duration.js";
import { formatBytes } from "../dist/core/text.js";
import { isoTime } from "../dist/core/time.js";
import { archiveLine } from "../dist/findings/archive.js";
import { renderLogEntry } from "../dist/findings/log.js";
import { noSpend } from "../dist/models/prices.js";
import { newRunId } from "../dist/duties/runs.js";
import { tickId } from "../dist/watch/snapshots.js";
import { eventually, startOnshift } from "../test/support/cli.js";
import { freePort } from "../test/support/panel.js";
import { type Figure, ms, timeInTurns } from "./figures.js";
import { closing, openWatch, shapedRig, upTo } from "./rig.js";

const TICK = 5 * MINUTE;
const FINDINGS_A_DAY = 10;
const QUICK = 250;
const QUICK_SEARCH = 1000;

interface Size {
  days: number;
  /** All of them tick through the last two days, and one through the days before. */
  events: number;
  runs: number;
}

export async function panel(): Promise<Figure[]> {
  const small = await panelOver({ days: 2, events: 1, runs: 10 });
  const large = await panelOver({ days: 365, events: 200, runs: 2160 });
  const figures: Figure[] = [];
  for (const name of Object.keys(large.pages)) {
    const [base, taken] = await timeInTurns([() => small.load(name), () => large.load(name)], 7);
    const target = name.startsWith("search") ? QUICK_SEARCH : QUICK;
    figures.push({
      measure: name,
      figure: `${ms(taken!)}, ${formatBytes(await large.load(name))}`,
      beside: `small ${ms(base!)}`,
      target: `${target} ms`,
      holds: taken! <= target,
    });
  }
  return [
    ...figures,
    { measure: "the log's size", figure: formatBytes(large.logBytes), beside: `small ${formatBytes(small.logBytes)}` },
  ];
}

/** The real `serve`, over one real tick of each event and a past that is made of copies of it. */
async function panelOver({ days, events, runs }: Size) {
  const rig = await shapedRig({ events, signals: 38, sourceDelays: [0, 0], modelDelay: 0 });
  const { tickAll, records, watch } = await openWatch(rig.dir);
  await tickAll();
  const real = records[0] as never as { id: string; verdict: object };
  const today = Math.floor(Date.now() / DAY) * DAY;
  const rounds = upTo(5).map(
    (index) => `Question ${index} of the rounds: the counts agree and are within their usual range.`,
  );
  const claim = {
    title: "Results are frozen",
    severity: "warning",
    reasoning: "The poller is silent. ".repeat(20),
    signals: ["s0.metric_0", "s1.metric_1"],
  };
  const closed: Record<string, string> = {};
  let logBytes = 0;
  for (const back of upTo(days).toReversed()) {
    const start = today - (back + 1) * DAY;
    const entries = upTo(DAY / TICK).flatMap((slot) =>
      upTo(back < 2 ? events : 1).map((event) => {
        const [at, eventName] = [start + slot * TICK + event, `event-${event}`];
        const pages = event === 0 && slot % 28 === 0 && slot < 28 * FINDINGS_A_DAY;
        const decision = { id: `${eventName}/stall`, claim, reason: "current, material and corroborated" };
        if (pages) {
          const times = { openedAt: at, seenAt: at, closedAt: at + TICK, ending: "recovered", status: "resolved" };
          const month = isoTime(at).slice(0, 7);
          closed[month] =
            (closed[month] ?? "") +
            archiveLine({ ...claim, ...times, ...decision, event: eventName, key: "stall", fix: "" });
        }
        const verdict = { ...real.verdict, rounds };
        return renderLogEntry(
          { ...real, id: tickId(at, eventName), at, eventName, verdict, decisions: pages ? [decision] : [] },
          "UTC",
        );
      }),
    );
    const text = entries.join("");
    logBytes += Buffer.byteLength(text);
    rig.write(`findings/${isoTime(start).slice(0, 10)}.md`, text);
  }
  for (const [month, lines] of Object.entries(closed)) rig.write(`.onshift/closed/${month}.jsonl`, lines);
  for (const duty of upTo(10)) rig.write(`duties/duty-${duty}.md`, "---\ncommand: echo done\n---\n");
  for (const duty of upTo(10))
    for (const index of upTo(duty === 0 ? runs : Math.min(runs, 90))) {
      const [startedAt, id] = [today - index * 60 * MINUTE, newRunId(today - index * 60 * MINUTE)];
      const run = {
        version: 1,
        id,
        duty: `duty-${duty}`,
        trigger: "its schedule",
        status: "succeeded",
        startedAt,
        endedAt: startedAt + 900,
      };
      rig.write(
        `.onshift/runs/duty-${duty}/${id}/run.json`,
        JSON.stringify({ ...run, output: "done", spend: noSpend(), artifacts: [] }),
      );
    }
  await watch.shift.commit();

  rig.write(
    "onshift.yaml",
    `${readFileSync(join(rig.dir, "onshift.yaml"), "utf8")}panel: { port: ${await freePort()} }\n`,
  );
  const { output } = closing(startOnshift(["serve", "--dir", rig.dir]));
  const link = await eventually(() => /http:\S+token=\S+/.exec(output.stdout)?.[0], "the panel's link");
  const cookie = (await fetch(link, { redirect: "manual" })).headers.get("set-cookie")!.split(";")[0]!;
  const [yesterday, oldest] = [today - DAY, today - days * DAY];
  const pages: Record<string, string> = {
    Now: "/",
    "a finding": "/finding?id=event-0/stall",
    "the log, a full day": `/log?day=${isoTime(yesterday).slice(0, 10)}`,
    "the log, its oldest day": `/log?day=${isoTime(oldest).slice(0, 10)}`,
    "a tick": `/tick?id=${real.id}`,
    "a tick with no snapshot": `/tick?id=${tickId(oldest, "event-0")}`,
    "search, a common word": "/log?q=usual",
    "search, a word that is nowhere": "/log?q=heron",
    duties: "/duties",
    "a duty": "/duties/duty-0",
  };
  async function load(name: string): Promise<number> {
    const response = await fetch(new URL(pages[name]!, link), { headers: { cookie } });
    if (!response.ok) throw new Error(`${name} gave ${response.status}`);
    return (await response.arrayBuffer()).byteLength;
  }
  return { pages, load, logBytes };
}
