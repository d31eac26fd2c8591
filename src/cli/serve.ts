import { count } from "../core/text.js";
import { takeLock } from "../store/lock.js";
import type { CommonOptions } from "./output.js";
import { openServe } from "./serving.js";
import { stopSignal } from "./session.js";
import { openLog } from "./stderr-log.js";
import { existingWorkspace } from "./stored.js";

export async function main({ dir }: CommonOptions): Promise<void> {
  const stop = stopSignal();
  const workspace = existingWorkspace(dir);
  takeLock(workspace.serveLock, "onshift serve");
  const { logger, follow } = openLog();
  const serve = await openServe(workspace, {
    triggers: true,
    log: (line) => logger.log(line),
    onSetup: ({ config }) => follow(config),
  });
  const { desk } = serve;
  desk.log("info", `serving ${desk.setup.name}, with ${count(desk.roster.duties.size, "duty", "duties")}`);
  await serve.run(stop);
  await serve.close();
  await logger.close();
}
