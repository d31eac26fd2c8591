import { describe, expect, test } from "vitest";
import { DAY, HOUR, MINUTE } from "../../src/core/duration.js";
import { startDesk } from "../support/duty-desk.js";

const ticking = (schedule, more = {}) => ({ tick: { schedule, command: ["true"], ...more } });
const timesOf = async (rig) =>
  (await rig.runs("tick")).map(({ startedAt }) => new Date(startedAt).toISOString().slice(11, 16)).reverse();
const QUARTERS = "00:00 00:15 00:30 00:45 01:00 01:15 01:30 01:45 02:00 02:15 02:30";

describe.for(["running on", "restarted at every step"])("across a clock change, %s", (how) => {
  test.for([
    ["a daily time that is skipped runs as the gap ends", "Europe/London", "2027-03-27T23:45Z", "30 1 * * *", "01:00"],
    ["a daily time that is repeated runs once", "Europe/London", "2027-10-30T23:45Z", "30 1 * * *", "00:30"],
    ["a later time follows the wall in spring", "Europe/London", "2027-03-27T23:45Z", "0 3 * * *", "02:00"],
    ["a later time follows the wall in autumn", "Europe/London", "2027-10-30T23:45Z", "0 2 * * *", "02:00"],
    ["hourly in spring", "Europe/London", "2027-03-27T23:45Z", "0 * * * *", "00:00 01:00 02:00"],
    ["hourly in autumn", "Europe/London", "2027-10-30T23:45Z", "0 * * * *", "00:00 01:00 02:00"],
    ["every 15 minutes in spring", "Europe/London", "2027-03-27T23:45Z", "*/15 * * * *", QUARTERS],
    ["every 15 minutes in autumn", "Europe/London", "2027-10-30T23:45Z", "*/15 * * * *", QUARTERS],
    ["skipped, west of Greenwich", "America/New_York", "2027-03-14T05:45Z", "30 2 * * *", "07:00"],
    ["repeated, west of Greenwich", "America/New_York", "2027-11-07T04:45Z", "30 1 * * *", "05:30"],
  ])("%s", async ([, timezone, at, schedule, expected]) => {
    const rig = await startDesk({ at, duties: ticking(schedule, { timezone }) });
    for (let step = 0; step < 11; step++) {
      await rig.pass(15 * MINUTE);
      if (how !== "running on") await rig.restart();
      await rig.settle();
    }
    expect((await timesOf(rig)).join(" ")).toBe(expected);
  });
});

test("a machine clock that is set back runs nothing twice, even over a restart", async () => {
  const rig = await startDesk({ at: "2027-03-01T08:59Z", duties: ticking("0 * * * *") });
  await rig.pass(MINUTE);
  rig.clock.jump(-30 * MINUTE);
  await rig.restart();
  for (let step = 0; step < 3; step++) await rig.pass(30 * MINUTE);

  expect(await timesOf(rig)).toEqual(["09:00", "10:00"]);
});

test("a clock that was years ahead does not stop the schedule", async () => {
  const rig = await startDesk({ duties: ticking("0 9 * * *", { catch_up: false }) });
  await rig.restart(900 * DAY);
  await rig.restart(-900 * DAY);
  await rig.pass(HOUR);

  expect(await timesOf(rig)).toEqual(["09:00"]);
});

test.for([
  [true, ["13:20", "14:00"]],
  [false, ["14:00"]],
])("after a sleep, with catch_up %s, it runs at %j", async ([catchUp, expected]) => {
  const rig = await startDesk({ duties: ticking("0 * * * *", { catch_up: catchUp }) });
  rig.clock.jump(5 * HOUR + 20 * MINUTE);
  await rig.settle();
  await rig.pass(MINUTE);
  await rig.pass(39 * MINUTE);

  expect(await timesOf(rig)).toEqual(expected);
});

test("a duty that is enabled again does not make up for the time that it was off", async () => {
  const rig = await startDesk({ duties: ticking("0 * * * *", { enabled: false }) });
  await rig.pass(150 * MINUTE);
  rig.duty("tick", ticking("0 * * * *").tick);
  await rig.settle();
  await rig.pass(30 * MINUTE);

  expect(await timesOf(rig)).toEqual(["11:00"]);
});
