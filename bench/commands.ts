import { onshift } from "../test/support/cli.js";
import { type Figure, ms, timeInTurns } from "./figures.js";
import { LARGE, SMALL, workspaceWithPast } from "./past.js";

const COMMANDS = [
  "status",
  "findings",
  "findings event-0/stall",
  "ack event-0/stall --cause known --when s0.metric_0>500",
  "mute 1s",
  "feedback it is off on purpose",
  "digest --days 7",
  "duty list",
  "duty logs duty-0",
  "duty run duty-1",
  "snapshot",
  "doctor",
  "tick",
  "replay --event event-0",
];

export async function commands(): Promise<Figure[]> {
  const workspaces = [await workspaceWithPast(SMALL), await workspaceWithPast(LARGE)];
  const figures: Figure[] = [];
  for (const command of COMMANDS) {
    const runs = workspaces.map(({ rig }) => async () => {
      const { code, stdout, stderr } = await onshift([...command.split(" "), "--dir", rig.dir]);
      if (code !== 0) throw new Error(`onshift ${command} exited with ${code}: ${stderr}${stdout}`);
    });
    const [small, large] = await timeInTurns(runs, 3);
    figures.push({
      measure: command.replace(/ --cause.*/, " --when"),
      figure: ms(large!),
      beside: `small ${ms(small!)}`,
    });
  }
  return figures;
}
