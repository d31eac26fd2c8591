import { execFile } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { promisify } from "node:util";
import { workspaceAt } from "../dist/store/workspace.js";
import { eventually, startOnshift } from "../test/support/cli.js";
import { type Figure, ms, timeInTurns, times } from "./figures.js";
import { closing, raceRig, succeed } from "./rig.js";

const ack = (...condition: string[]) => ["ack", "count-gap", "--cause", "Entered twice.", ...condition];
const WHEN = ["--when", "derived.count_gap > 1"];

export async function startTime(): Promise<Figure[]> {
  const [running, idle] = [await raceRig({}), await raceRig({})];
  closing(startOnshift(["run", "--dir", running.dir]));
  await eventually(() => running.api.usages.length > 0 && existsSync(workspaceAt(running.dir).latest), "a first tick");
  await succeed(["tick", "--dir", idle.dir]);
  // With no recent readings, an expression is checked against the sources themselves.
  rmSync(workspaceAt(idle.dir).latest);

  const commands: [string, string[]][] = [
    ["--help", ["--help"]],
    ["status, beside a running watch", ["status", "--dir", running.dir]],
    ["status, with none", ["status", "--dir", idle.dir]],
    ["ack --when, beside a running watch", [...ack(...WHEN), "--dir", running.dir]],
    ["ack --when, with none", [...ack(...WHEN), "--dir", idle.dir]],
    ["ack --if, with none", [...ack("--if", "the gap widens"), "--dir", idle.dir]],
  ];
  const bareNode = () => promisify(execFile)(process.execPath, ["-e", ""]);
  const [bare, ...taken] = await timeInTurns(
    [
      bareNode,
      ...commands.map(
        ([, args]) =>
          () =>
            succeed(args),
      ),
    ],
    11,
  );
  return commands.map(([measure], index) => ({
    measure,
    figure: `${ms(taken[index]!)}, ${times(taken[index]! / bare!)}`,
    beside: `bare Node ${ms(bare!)}`,
    target: "3x",
    holds: taken[index]! <= 3 * bare!,
  }));
}
