import { readdir, readFile, statfs } from "node:fs/promises";
import { join } from "node:path";
import { runForOutput } from "./exec.js";

export interface MachineState {
  /** Set while the machine runs on its battery. */
  battery?: { percent: number } | undefined;
  freeBytes: number;
}

export async function readMachine(folder: string, signal: AbortSignal): Promise<MachineState> {
  const { bavail, bsize } = await statfs(folder);
  const battery =
    process.platform === "darwin"
      ? batteryFromPmset(await runForOutput({ argv: ["pmset", "-g", "batt"], signal }))
      : await batteryFromSysfs("/sys/class/power_supply");
  return { battery, freeBytes: bavail * bsize };
}

export function batteryFromPmset(output: string): MachineState["battery"] {
  if (!/drawing from '(Battery|UPS) Power'/.test(output)) return undefined;
  return { percent: Number(/(\d+)%/.exec(output)?.[1] ?? 100) };
}

/** A mouse's battery has the scope `Device`, and a charge limit can make a battery discharge while on the mains. */
export async function batteryFromSysfs(folder: string): Promise<MachineState["battery"]> {
  const supplies = await Promise.all(
    (await readdir(folder).catch(() => [])).map(async (name) => {
      const read = (field: string) =>
        readFile(join(folder, name, field), "utf8").then(
          (text) => text.trim(),
          () => "",
        );
      const [type, scope, status, online, capacity] = await Promise.all(
        ["type", "scope", "status", "online", "capacity"].map(read),
      );
      return { type, scope, status, online, percent: Number(capacity || 100) };
    }),
  );
  const own = supplies.filter(({ scope }) => scope !== "Device");
  const batteries = own.filter(({ type }) => type === "Battery");
  const onMains = own.some(({ type, online }) => type !== "Battery" && online === "1");
  if (onMains || !batteries.some(({ status }) => status === "Discharging")) return undefined;
  return { percent: Math.round(batteries.reduce((sum, { percent }) => sum + percent, 0) / batteries.length) };
}
