import { type Config, loadConfig } from "../config/load.js";
import { openSetup } from "../config/setup.js";
import { systemClock } from "../core/clock.js";
import type { Readings } from "../core/reading.js";
import type { Situation } from "../judge/judge.js";
import { baselineJudge } from "../judge/baseline.js";
import { fileStore } from "../watch/file-store.js";
import { situationOf } from "../watch/situation.js";
import { readOnly } from "../watch/store.js";
import { Watch } from "../watch/watch.js";
import { lastState } from "./stored.js";

export interface Glimpse {
  config: Config;
  situations: Situation[];
  discoveryFailure: string | undefined;
}

/** One real glance that calls no model, and writes and sends nothing. It is safe beside a running watch. */
export async function glimpse(dir: string): Promise<Glimpse> {
  const { workspace } = await lastState(dir);
  const config = await loadConfig(workspace, { without: ["judge", "delivery"] });
  const clock = systemClock;
  const setup = { ...openSetup(config, { clock, print: () => {} }), judge: baselineJudge };
  const watch = await Watch.open({ setup, clock, store: readOnly(fileStore(workspace)) });
  await watch.once("none");
  await watch.close();
  const { shift } = watch;
  const situations = Object.values(watch.state.events).flatMap((owner) => {
    const { history, snapshot } = shift.sights.get(owner.event.id) ?? {};
    return history && snapshot ? [situationOf(shift, owner, history, snapshot)] : [];
  });
  return { config, situations, discoveryFailure: shift.outlook.discoveryFailure?.reason };
}

export async function currentReadings(dir: string): Promise<Map<string, Readings>> {
  const { situations } = await glimpse(dir);
  return new Map(situations.map(({ event, signals }) => [event.id, new Map(signals.map((view) => [view.name, view]))]));
}
