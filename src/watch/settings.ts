import { z } from "zod";
import { amount, flag, positiveDuration } from "../core/schema.js";

export const cadenceSettings = z
  .strictObject({
    glance: positiveDuration.prefault("30s").describe("How often telemetry is read. It costs no tokens."),
    min: positiveDuration.prefault("1m").describe("The least time between two ticks of an event."),
    max: positiveDuration.prefault("5m").describe("The most time between two ticks of an event."),
  })
  .refine(({ min, max }) => min <= max, { path: ["min"], error: "is longer than cadence.max. Lower it, or raise max" })
  .refine(({ glance, max }) => glance <= max, {
    path: ["glance"],
    error: "is longer than cadence.max. Lower it, or raise max",
  });

export const patienceSettings = z.strictObject({
  resolve: positiveDuration.prefault("10m").describe("How long a finding must be gone before it has recovered."),
  impaired: positiveDuration.prefault("5m").describe("How long a source, discovery or delivery may fail unreported."),
  witness: positiveDuration.prefault("10m").describe("How long the witness may see an event that discovery does not."),
});

export const hostSettings = z.strictObject({
  battery: flag.default(true).describe("Warn while this machine runs on its battery."),
  low_disk_mb: amount.default(200).describe("Warn when the workspace's disk has less free. 0 turns it off."),
});

export type Cadence = z.output<typeof cadenceSettings>;
export type Patience = z.output<typeof patienceSettings>;
export type HostSettings = z.output<typeof hostSettings>;
