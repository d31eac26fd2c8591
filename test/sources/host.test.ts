import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { steady } from "../../src/sources/host.js";
import { openSource } from "../support/open-source.js";

const percent = expect.toSatisfy((value) => value >= 0 && value <= 100 && Number.isInteger(value));

test("with no settings, the first read has every signal", async () => {
  const host = openSource({ type: "host" });
  expect(await host.read()).toEqual({
    cpu_percent: percent,
    load_per_core: expect.any(Number),
    memory_percent: percent,
    disk_percent: { rows: [["/", percent]] },
    inode_percent: { rows: [["/", percent]] },
    just_booted: expect.any(Boolean),
  });
  expect(host.source.signals.every(({ about }) => about)).toBe(true);
});

test("the disk agrees with df, and a path that is gone is absent", async () => {
  const { disk_percent } = await openSource({ type: "host", disks: ["/", "/no/such/mount"] }).read();
  const [, used, free] = /\s\d+\s+(\d+)\s+(\d+)\s+\d+%/.exec(execFileSync("df", ["-Pk", "/"]).toString()).map(Number);
  expect(Math.abs(disk_percent.rows[0][1] - (100 * used) / (used + free))).toBeLessThan(1.5);
  expect(disk_percent.rows[1]).toEqual(["/no/such/mount", null]);
});

test("processor, memory and disk are three witnesses, and load is not a fourth", () => {
  const { origins } = openSource({ type: "host" });
  expect(new Set(["cpu_percent", "load_per_core", "memory_percent", "disk_percent"].flatMap(origins)).size).toBe(3);
});

test("a value that wavers around a boundary is shown as one", () => {
  const context = { memory: {} };
  expect([47.4, 47.6, 47.4, 49.9, 50.1].map((value) => steady(context, "a", value, 5))).toEqual([45, 45, 45, 45, 50]);
});

test("what is shown is never a step from the truth", () => {
  const property = fc.property(fc.array(fc.double({ min: 0, max: 100, noNaN: true })), (values) => {
    const context = { memory: {} };
    return values.every((value) => Math.abs(steady(context, "a", value, 5) - value) < 5);
  });
  fc.assert(property, { seed: 1 });
});
