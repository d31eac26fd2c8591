import { logLineOf } from "../watch/own-log.js";
import { type CommonOptions, print } from "./output.js";
import { openWatch, stopSignal } from "./session.js";
import { writeToStderr } from "./stderr-log.js";

export async function main({ dir, shadow }: CommonOptions & { shadow?: boolean }): Promise<void> {
  const stop = stopSignal();
  const watch = await openWatch({
    dir,
    command: shadow ? "onshift run --shadow" : "onshift run",
    mode: shadow ? "shadow" : "real",
    print,
    observer:
      ({ settings }) =>
      (activity) => {
        const line = logLineOf(activity);
        if (line.level !== "debug") writeToStderr(line, settings.timezone);
      },
  });
  const { name, judge, timezone } = watch.shift.setup;
  const say = (message: string) => writeToStderr({ level: "info", message, fields: {} }, timezone);
  say(`${name} is on shift${shadow ? " in shadow, sending nothing" : ""}, judged by ${judge.name}`);
  await watch.run(stop);
  await watch.close();
  say(`${name} is off shift`);
}
