import { expect, test } from "vitest";
import { says, uses } from "../support/duty-desk.js";
import { startSlackRig } from "../support/slack-rig.js";

test("ask answers from the live snapshot, and sends nothing", async () => {
  const { start, asked, app, values } = await startSlackRig();
  values.level = 42;
  const { code, stdout } = await start(["ask", "how", "is", "it?", "--json"]).exited;
  expect([code, JSON.parse(stdout).answer, app.calls]).toEqual([0, "The level is 1.", []]);
  expect(asked[0].request.messages[0].content).toMatch(/front\.level.*42[^]*how is it\?/);
});

test("ask with no API key says what to add", async () => {
  const { start, save } = await startSlackRig();
  save(".env", "");
  expect(await start(["ask", "well?"]).exited).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("ANTHROPIC_API_KEY"),
  });
});

test("chat remembers the conversation, and keeps a fact only after a yes", async () => {
  const { start, script, asked, read } = await startSlackRig();
  const replies = [
    uses("offer_fact", { fact: "Mondays are slow." }),
    says("I see."),
    uses("offer_fact", { fact: "Sundays are slow." }),
    says("Noted."),
  ];
  script.ask = () => replies.shift();
  const { child, exited } = start(["chat"]);
  child.stdin.end("mondays are slow\nno\nI meant sundays\nyes\n");
  expect(await exited).toMatchObject({ code: 0, stdout: expect.stringContaining("Kept beside the manual") });
  expect(asked[2].request.messages.slice(0, 2).map(({ content }) => content)).toEqual(["mondays are slow", "I see."]);
  expect(read("manual/90-facts.md")).toContain("Sundays are slow.");
  expect(read("manual/90-facts.md")).not.toContain("Mondays");
});

test("doctor proves both tokens and the channel, and sends nothing", async () => {
  const { start, app } = await startSlackRig();
  const result = async () =>
    JSON.parse((await start(["doctor", "--json"]).exited).stdout)
      .sections.flatMap(({ results }) => results)
      .find(({ subject }) => subject === "ops");
  expect(await result()).toMatchObject({ status: "ok", text: expect.stringContaining("#ops") });
  app.appToken = "xapp-another";
  expect(await result()).toMatchObject({ status: "fail", text: expect.stringContaining("app_token") });
  app.joined = [];
  expect(await result()).toMatchObject({ status: "fail", text: expect.stringContaining("Invite") });
  app.botToken = "xoxb-another";
  expect(await result()).toMatchObject({ status: "fail", text: expect.stringContaining("bot_token") });
  expect([app.messages, app.sockets.size]).toEqual([[], 0]);
});

test("a question that is too long is refused, not cut", async () => {
  const { start, asked } = await startSlackRig();
  const { code, stderr } = await start(["ask", "why? ".repeat(900)]).exited;
  expect([code, stderr, asked]).toEqual([2, expect.stringContaining("may have 4000 characters"), []]);
});
