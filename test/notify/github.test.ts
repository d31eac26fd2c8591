import fc from "fast-check";
import { expect, test } from "vitest";
import { systemClock as clock } from "../../src/core/clock.js";
import { codeBlock, plainTitle } from "../../src/io/github.js";
import { channelConfig } from "../../src/notify/registry.js";
import { closing } from "../support/cleanup.js";
import { startGitHub } from "../support/github.js";

async function tickets(settings = {}) {
  const github = closing(await startGitHub());
  const channel = channelConfig
    .parse({ type: "github", repo: "acme/shop", token: github.token, api_url: github.url, ...settings })
    .open({ name: "tickets", print() {} });
  const [notes, at] = [{}, Date.now()];
  const send = (phase, fields = {}, memory = notes) => {
    const kind = phase === "resolve" ? "notice" : "page";
    const message = {
      key: "race/stall",
      phase,
      kind,
      topic: "finding",
      at,
      headline: `Stall ${phase}`,
      paragraphs: [],
    };
    return channel.send([{ ...message, ...fields }], { memory, clock, signal: AbortSignal.timeout(30_000) });
  };
  const shape = () => github.issues.map(({ state, comments }) => [state, comments.length]);
  return { github, channel, send, shape, notes, at };
}

test("by default it takes a copy of findings and problems", async () => {
  expect((await tickets()).channel).toMatchObject({ always: true, topics: ["finding", "problem"], tracks: true });
});

test("one issue is opened, updated, closed on recovery and reopened when the trouble returns", async () => {
  const { send, shape, notes, at } = await tickets({ repo: "https://github.com/acme/shop.git" });
  await send("open");
  await send("update");
  expect(shape()).toEqual([["open", 1]]);
  await send("resolve");
  expect([shape(), notes]).toEqual([[["closed", 2]], {}]);
  await send("open", { at: at + 1 });
  expect(shape()).toEqual([["open", 3]]);
});

test("nothing is doubled when every write loses its answer and the memory is lost too", async () => {
  const { github, send, shape } = await tickets();
  github.afterWrite = () => ({ status: 502 });
  for (const phase of ["open", "update", "resolve"]) {
    await expect(send(phase, {}, {})).rejects.toThrow("502");
    await send(phase, {}, {}).catch(() => send(phase, {}, {}));
  }
  expect(shape()).toEqual([["closed", 2]]);
});

test("its issue is found on a later page, past a pull request and a stranger's issue that copy the marker", async () => {
  const { github, send, shape } = await tickets();
  await send("open");
  const { body } = github.issues[0];
  for (let index = 0; index < 230; index++) github.add({ title: "Other" });
  github.add({ body, pull_request: {} });
  github.add({ body, user: { login: "stranger", type: "User" } });
  await send("resolve", {}, {});
  expect(shape()).toEqual([["closed", 1], ...Array.from({ length: 232 }, () => ["open", 0])]);
});

test("a late notice is recorded once, as a closed issue", async () => {
  const { send, shape } = await tickets();
  await send("resolve");
  await send("resolve");
  expect(shape()).toEqual([["closed", 0]]);
});

test("a deleted issue is replaced", async () => {
  const { github, send } = await tickets();
  await send("open");
  github.issues[0].deleted = true;
  await send("update");
  expect(github.issues[1]).toMatchObject({ title: "Stall update", state: "open" });
});

test("long text full of markup is accepted, and stays inside its code block", async () => {
  const { github, send } = await tickets();
  const markup = "@everyone #1 ![x](y) <img>\n```\n";
  await send("open", { headline: markup.repeat(50), paragraphs: [markup, "`".repeat(100_000)] });
  expect(github.issues[0].body).toMatch(/^(<!-- [\w:-]+ -->\n){2}\n(`{4,})text\n[^]*\n\2$/);
  expect(github.issues[0].title).not.toMatch(/[@#]\w/);
});

test("no text closes a code block or leaves a mention in a title", () => {
  const unit = fc.constantFrom("`", "```", "\n", "\r", "\0", "@", "#", "1", "a", " ");
  const property = fc.property(fc.string({ unit }), (text) => {
    const lines = codeBlock(text).split("\n");
    expect(lines.slice(1, -1).join("\n")).not.toContain(lines.at(-1));
    expect(plainTitle(text)).not.toMatch(/[@#]\w/);
  });
  fc.assert(property, { seed: 1 });
});

const date = new Date(1_800_000_000_000).toUTCString();
test.each([
  [403, { date, "x-ratelimit-remaining": "0", "x-ratelimit-reset": "1800000600" }, "", "transient", 601_000],
  [403, { "retry-after": "30" }, "", "transient", 30_000],
  [403, {}, "You have exceeded a secondary rate limit", "transient", 60_000],
  [429, {}, "", "transient", undefined],
  [403, { "x-ratelimit-remaining": "4999" }, "Resource not accessible", "credential", undefined],
  [401, {}, "Bad credentials", "credential", undefined],
  [404, {}, "Not Found", "credential", undefined],
  [410, {}, "Issues are disabled", "credential", undefined],
])("%i with %j %s is %s", async (status, headers, message, kind, retryAfterMs) => {
  const { github, send } = await tickets();
  github.interfere = () => ({ status, headers, body: { message } });
  await expect(send("open")).rejects.toMatchObject({ kind, retryAfterMs });
});
