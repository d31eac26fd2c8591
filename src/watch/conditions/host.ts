import { MINUTE } from "../../core/duration.js";
import { formatBytes } from "../../core/text.js";
import type { Shift } from "../shift.js";
import { currentTrouble } from "../state.js";
import type { Condition } from "./condition.js";

const LOW_BATTERY = 30;
const MB = 1024 * 1024;

/** What could soon take this machine, and so the watch, down. */
export function hostConditions({ setup: { host }, outlook: { machine }, state }: Shift): Condition[] {
  if (!host || !machine) return [];
  const conditions: Condition[] = [];
  if (host.battery && machine.battery) {
    const { percent } = machine.battery;
    const onBattery = { reason: `The battery is at ${percent}%.`, remedy: "Plug it in." };
    conditions.push({
      ...onBattery,
      key: "battery",
      headline: "this machine is on battery",
      mild: true,
      recovery: "this machine has power again",
    });
    for (const minutes of [5, 30]) {
      const headline = `this machine has been on battery for ${minutes} minutes`;
      conditions.push({ ...onBattery, key: `battery:${minutes}m`, headline, patience: minutes * MINUTE, mild: true });
    }
    if (percent < LOW_BATTERY || currentTrouble(state, "battery:low")) {
      conditions.push({
        ...onBattery,
        key: "battery:low",
        headline: `this machine's battery is under ${LOW_BATTERY}%`,
      });
    }
  }
  // It clears well above where it starts, so that a disk that hovers there pages once.
  if (machine.freeBytes < host.low_disk_mb * MB * (currentTrouble(state, "disk") ? 2 : 1)) {
    conditions.push({
      key: "disk",
      headline: "this machine's disk is nearly full",
      reason: `${formatBytes(machine.freeBytes)} is free.`,
      remedy: "Free some space. Old days under snapshots/ can go.",
      recovery: "this machine's disk has room again",
    });
  }
  return conditions;
}
