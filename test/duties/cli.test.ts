import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { split } from "shlex";
import { expect, test } from "vitest";
import { closing } from "../support/cleanup.js";
import { eventually, onshift, startOnshift } from "../support/cli.js";
import { dutyFile, dutyWorkspace, processesWith, uses } from "../support/duty-desk.js";
import { alertOn, startRig, verdictWith } from "../support/rig.js";

async function served(dir) {
  const serve = closing(startOnshift(["serve", "--dir", dir]));
  await eventually(() => serve.output.stderr.includes("serving"));
  return serve;
}
const duty = (dir, ...args) => onshift(["duty", ...args, "--dir", dir]);
const json = async (dir, ...args) => JSON.parse((await duty(dir, ...args, "--json")).stdout);

test("list, run and logs work with no serve", async () => {
  const { dir } = await dutyWorkspace({
    duties: {
      hello: { schedule: "0 7 1 1 *", command: "echo hello" },
      no: { command: "false" },
      bad: { shedule: "x" },
    },
  });

  expect(await json(dir, "list")).toMatchObject([
    { id: "bad", next_run: null, problem: expect.stringContaining("schedule") },
    { id: "hello", next_run: expect.stringContaining("-01-01T07:00:00") },
    { id: "no", next_run: null },
  ]);
  expect(await duty(dir, "run", "hello")).toMatchObject({ code: 0, stdout: expect.stringContaining("succeeded") });
  expect(await json(dir, "logs", "hello")).toMatchObject({ status: "succeeded", output: "hello" });
  expect((await duty(dir, "run", "no")).code).toBe(1);
  expect(await duty(dir, "run", "helo")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("Did you mean hello"),
  });
});

test("a running serve takes up a new duty and an edit, and cancels", async () => {
  const place = await dutyWorkspace();
  const { output } = await served(place.dir);
  for (const word of ["first", "second"]) {
    place.duty("say", { schedule: "* * * * * *", command: ["echo", word] });
    await eventually(() => output.stdout.includes(word));
  }
  place.duty("slow", { command: "sleep 600" });
  const following = json(place.dir, "run", "slow");
  await eventually(() => output.stderr.includes("slow started"));
  await duty(place.dir, "cancel", "slow");

  expect(await following).toMatchObject({ status: "cancelled" });
});

test.runIf(process.platform === "linux")(
  "after kill -9, an approved command is failed, killed and not repeated",
  async () => {
    const ship = { workdir: "../../repo", permissions: { approve: ["run(sh *)"] } };
    const { dir, repo, model } = await dutyWorkspace({ duties: { ship } });
    const long = `601.${process.pid}`;
    model.answer = () =>
      uses("request_approval", { command: ["sh", "-c", `echo once >> log; sleep ${long}`], message: "Ready." });
    const first = await served(dir);
    const id = /answer (\w+)/.exec((await duty(dir, "run", "ship")).stdout)[1];
    const answers = [1, 2].map(() => closing(startOnshift(["duty", "answer", id, "approve", "--dir", dir])));
    await eventually(() => processesWith(long).length > 0);
    await Promise.all(answers.map(({ close }) => close()));
    await first.kill("SIGKILL");
    const { output } = await served(dir);
    await eventually(() => output.stdout.includes("did not complete"));

    expect(await json(dir, "logs", "ship")).toMatchObject({
      status: "failed",
      error: expect.stringContaining("interrupted"),
    });
    expect([processesWith(long), readFileSync(join(repo, "log"), "utf8")]).toEqual([[], "once\n"]);
    expect((await duty(dir, "answer", id, "approve")).code).toBe(2);
  },
);

test.for(["SIGSTOP", "SIGKILL"])("the watch pages after serve got %s in the middle of a run", async (signal) => {
  const rig = closing(await startRig());
  mkdirSync(join(rig.dir, "duties"), { recursive: true });
  writeFileSync(join(rig.dir, "duties/slow.md"), dutyFile({ schedule: "* * * * * *", command: "sleep 5" }));
  const serve = await served(rig.dir);
  const watch = rig.start();
  await eventually(
    () => serve.output.stderr.includes("slow started") && existsSync(join(rig.dir, ".onshift/state.json")),
  );
  serve.child.kill(signal);
  rig.model.answer = () => verdictWith([alertOn("level", "till-stuck")]);

  expect(await eventually(() => watch.lines().find(({ type }) => type === "delivery"))).toMatchObject({
    channel: "ops",
  });
});

test("doctor names a bad duty file, and a bad setting that the watch runs with", async () => {
  const failures = async (options) => {
    const sources = Object.fromEntries(
      ["a", "b"].map((name) => [name, { type: "command", command: `echo ${name}`, signals: { said: "@" } }]),
    );
    const { dir } = await dutyWorkspace({ ...options, config: { sources } });
    const { sections } = JSON.parse((await onshift(["doctor", "--json", "--dir", dir])).stdout);
    return (
      sections.find(({ title }) => title === "Duties")?.results.filter(({ status }) => status === "fail") ?? sections
    );
  };

  expect(await failures({ duties: { good: {}, bad: { timeout: "soon" } } })).toMatchObject([{ subject: "bad" }]);
  expect(await failures({ settings: { blocklist: ["run(oops"] } })).toMatchObject([
    { text: expect.stringContaining("not a pattern") },
  ]);
});

async function asking(options) {
  const place = await dutyWorkspace({ duties: { plan: { on_reply: "act" }, act: { command: "true" } } });
  place.model.answer = () => uses("ask", { question: "Which?", options });
  return { ...place, id: /answer (\w+)/.exec((await duty(place.dir, "run", "plan")).stdout)[1] };
}

test("an option that a model wrote stays text in the line that answers with it", async () => {
  const options = ["north", "it's $HOME | `date`"];
  const { dir, id } = await asking(options);
  const lines = (await duty(dir, "list")).stdout.match(/^onshift duty answer .*/gm);
  expect(lines.map((line) => split(line).slice(3))).toEqual(options.map((option) => [id, option]));
  expect(lines[1]).toContain("'s $HOME | `date`'");
});

test("what a duty has started can neither answer nor acknowledge", async () => {
  const { dir, id } = await asking(["north"]);
  for (const args of [
    ["duty", "answer", id, "north"],
    ["ack", "gap", "--cause", "none", "--if", "never"],
  ]) {
    const refused = await onshift([...args, "--dir", dir], { env: { ONSHIFT_RUN: "a-run" } });
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("a duty may not") });
  }
  expect((await duty(dir, "answer", id, "north")).code).toBe(0);
});
