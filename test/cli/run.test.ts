import { watch as watchFolder } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { calmVerdict } from "../support/anthropic.js";
import { closing } from "../support/cleanup.js";
import { eventually } from "../support/cli.js";
import { alertOn, startRig, verdictWith } from "../support/rig.js";

const never = () => new Promise(() => {});
const HOURLY = { cadence: { glance: "100ms", min: "1h", max: "1h" } };

async function moreTicks(watch, more = 3) {
  const target = watch.ticks().length + more;
  await eventually(() => watch.ticks().length >= target, "more ticks");
}

test.for(["model call", "source"])(
  "SIGTERM during a hung %s stops cleanly, and the tick is taken again",
  async (what) => {
    const rig = closing(await startRig({ settings: HOURLY }));
    const [part, hook] = what === "source" ? [rig.source, "interfere"] : [rig.model, "answer"];
    const usual = part[hook];
    let hung = false;
    part[hook] = () => {
      hung = true;
      return never();
    };
    const first = rig.start();
    await eventually(() => hung);

    expect((await first.kill("SIGTERM")).code).toBe(0);
    expect(first.ticks()).toEqual([]);

    part[hook] = usual;
    const second = rig.start();
    await moreTicks(second, 1);
    expect((await second.kill("SIGTERM")).code).toBe(0);
    expect(second.ticks()).toMatchObject([{ level: "info", trigger: "first look" }]);
    expect(rig.findingsLog().match(/^## .*/gm)).toEqual([expect.stringContaining("shop · calm")]);
    expect(rig.slack.messages).toEqual([]);
  },
);

test.for(["SIGTERM", "SIGINT"])("%s in the middle of a write stops cleanly", async (signal) => {
  const rig = closing(await startRig());
  const watch = rig.start();
  await moreTicks(watch, 1);
  const folder = closing(
    watchFolder(join(rig.dir, ".onshift"), (_change, name) => {
      if (!name?.startsWith("state.json.") || watch.child.killed) return;
      folder.close();
      watch.child.kill(signal);
    }),
  );

  expect((await watch.exited).code).toBe(0);
  expect(rig.state()).toMatchObject({ glance: { running: false }, process: { stopped: true } });
});

test("a later signal ends the process at once", async () => {
  const rig = closing(await startRig());
  rig.model.answer = never;
  const watch = rig.start();
  await eventually(() => rig.model.calls.length > 0);

  await eventually(() => !watch.child.kill("SIGINT"), "the process to end");
  expect((await watch.exited).code).toBeNull();
});

test("a signal that a wrapper delivers twice still stops cleanly", async () => {
  const rig = closing(await startRig());
  rig.model.answer = never;
  const watch = rig.start();
  await eventually(() => rig.model.calls.length > 0);
  watch.child.kill("SIGINT");

  expect((await watch.kill("SIGTERM")).code).toBe(0);
});

test("a kill in mid-glance is paged at the next start, and then recovers", async () => {
  const rig = closing(await startRig());
  const first = rig.start();
  rig.source.interfere = () => first.kill("SIGKILL").then(never);
  await first.exited;

  rig.source.interfere = undefined;
  rig.start();
  await eventually(() => /glances finish again/.test(JSON.stringify(rig.slack.messages)));
  expect(rig.slack.messages[0].text).toContain("a glance did not finish");
});

test("a second watch is refused, with the name of the first", async () => {
  const rig = closing(await startRig());
  const first = rig.start();
  await moreTicks(first, 1);

  for (const command of ["run", "tick"]) {
    const { code, stderr } = await rig.start([command]).exited;
    expect(code).toBe(2);
    expect(stderr).toContain(`in use by onshift run (pid ${first.child.pid} on `);
  }
  await moreTicks(first);
});

test("edits to the manual, the config and .env apply without a restart", async () => {
  const rig = closing(await startRig());
  const watch = rig.start();
  await moreTicks(watch, 1);

  rig.save("manual/role.md", "# Role\n\nMind the till.\n");
  await eventually(() => JSON.stringify(rig.model.calls.at(-1).system).includes("Mind the till."));

  rig.configure({ derived: { both: "front.level + back.level" } });
  await eventually(() => JSON.stringify(rig.model.calls.at(-1).messages).includes("derived.both"));

  const reloads = () => watch.lines().filter(({ type }) => type === "reloaded").length;
  await eventually(() => reloads() === 2);
  rig.setVariables({ SLACK_WEBHOOK_URL: `${rig.slack.url}?moved` });
  await eventually(() => reloads() === 3);
  rig.model.answer = () => verdictWith([alertOn("level", "till-stuck")]);
  await eventually(() => rig.slack.messages.length > 0);
  expect(rig.slack.requests.map(({ url }) => url.search)).toEqual(["?moved"]);
});

test.for([
  ["onshift.yaml", "name: shop\ncadense: {}\n", "onshift.yaml:2"],
  [".env", "", "SLACK_WEBHOOK_URL is not set"],
  ["manual/role.md", "", "there is no manual"],
])("a bad edit to %s keeps the last good version, and is reported once", async ([file, content, cause]) => {
  const rig = closing(await startRig());
  const watch = rig.start();
  await moreTicks(watch, 1);

  rig.save(file, content);
  await eventually(() => rig.slack.messages.length > 0);
  await moreTicks(watch, 5);
  await watch.kill("SIGTERM");

  expect(rig.slack.messages).toMatchObject([{ text: expect.stringContaining("an edit cannot be used") }]);
  expect(JSON.stringify(rig.slack.messages)).toContain(cause);
  expect(watch.ticks().at(-1).message).toBe(`shop, calm: ${calmVerdict.summary}`);
  expect(JSON.stringify(rig.model.calls.at(-1).system)).toContain("Watch the shop.");
});
