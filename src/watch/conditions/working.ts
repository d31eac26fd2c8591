import type { Shift } from "../shift.js";
import type { Condition } from "./condition.js";

export function working({ outlook, writeFailures }: Shift): Condition[] {
  const conditions: Condition[] = [];
  if (outlook.crashed || outlook.glanceFailure) {
    conditions.push({
      key: "glance",
      headline: "a glance did not finish",
      reason:
        outlook.glanceFailure ?? "The process ended in the middle of one. It may have crashed, or run out of memory.",
      remedy: "Read the watch's own log.",
      impairs: true,
      recovery: "glances finish again",
    });
  }
  const essential = writeFailures.get("state") ?? writeFailures.get("findings log");
  const [lesser] = writeFailures;
  const remedy = "Free some space, or check the workspace's permissions.";
  if (essential) {
    conditions.push({
      key: "state",
      headline: "its state or log cannot be written",
      reason: essential,
      remedy,
      impairs: true,
      recovery: "its state is being written again",
    });
  } else if (lesser) {
    conditions.push({
      key: "files",
      headline: `its ${lesser[0]} cannot be written`,
      reason: lesser[1],
      remedy,
      mild: true,
    });
  }
  return conditions;
}
