import { expect, test } from "vitest";
import { HOUR, MINUTE } from "../../src/core/duration.js";
import { eventually } from "../support/cli.js";
import { says, uses } from "../support/duty-desk.js";
import { alertOn } from "../support/rig.js";
import { COLLEAGUE, OPERATOR, shown } from "../support/slack-app.js";
import { paged } from "../support/slack-rig.js";

test("a page is acknowledged in its thread, stays silent, and is re-raised there", async () => {
  const { app, page, pages, watch, say, values, read, acknowledgements, message, script } = await paged();
  const offer = await say("ack duplicate entry, tell me if it passes 5", page, "Acknowledge shop/gap?");
  expect(offer.thread_ts).toBe(page.ts);
  expect(shown(offer)).toMatch(/front\.level > 5\n.*does not hold now \(front\.level = 1\)/);

  const from = app.messages.length;
  await app.press(COLLEAGUE, "yes", offer);
  await message("nothing here for you to confirm", from);
  expect(acknowledgements()).toEqual([]);
  await say("Yes", page, "Acknowledged");
  const file = read(`acknowledgements/${acknowledgements()[0]}`);
  expect(file).toContain(`by: Night Operator (${OPERATOR})`);
  expect(file).toMatch(/reraise_when: front\.level > 5[^]*duplicate entry/);

  script.alerts = [];
  await watch.pass();
  script.alerts = [alertOn("level", "gap", "The counts differ")];
  await watch.pass(20 * MINUTE);
  expect(pages()).toHaveLength(1);

  values.level = 9;
  await watch.pass();
  await watch.pass(3 * MINUTE);
  expect(await message("You acknowledged this, but")).toMatchObject({ thread_ts: page.ts, reply_broadcast: "true" });
  const chart = await eventually(() => app.files.at(-1));
  expect([chart.thread_ts, chart.bytes.toString("latin1", 1, 4)]).toEqual([page.ts, "PNG"]);
});

test("an expression that does not stand up is not offered, and no drops the offer", async () => {
  const { page, say, script, acknowledgements } = await paged();
  script.draft = () => ({ cause: "a restart", reraise_if: "it grows", reraise_when: "front.levl > 5" });
  const offer = shown(await say("ack a restart, unless it grows", page, "Acknowledge shop/gap?"));
  expect(offer).toMatch(/in the model's judgment: it grows\n.*no signal front\.levl/);
  await say("no", page, "Dropped");
  await say("yes", page, "The level is 1");
  expect(acknowledgements()).toEqual([]);
});

test("a slow draft holds up no command, and a yes written before it was shown confirms nothing", async () => {
  const { app, page, say, script, acknowledgements, message } = await paged();
  const { draft } = script;
  let release;
  const held = new Promise((resolve) => (release = resolve));
  script.draft = () => held.then(draft);
  await app.write(OPERATOR, "ack duplicate entry, tell me if it passes 5", page);
  await app.write(OPERATOR, "yes", page);
  await say("status", page, "1 open finding");
  release();
  await message("Acknowledge shop/gap?");
  expect(acknowledgements()).toEqual([]);
});

test("a snoozed finding is silent for that long, and then pages again", async () => {
  const { page, pages, watch, say } = await paged();
  await say("snooze 2h", page, "Snoozed for 2h");
  await watch.pass();
  await watch.pass(HOUR);
  expect(pages()).toHaveLength(1);
  await watch.pass(HOUR + MINUTE);
  expect(await eventually(() => pages()[1])).toMatchObject({ thread_ts: page.ts, reply_broadcast: "true" });
});

test("seen stops reminders, and not a worse page", async () => {
  const { page, pages, watch, say, script, message } = await paged({
    channels: (app) => ({ ops: app.listening({ remind: "20m" }) }),
  });
  await watch.pass(21 * MINUTE);
  expect(await message("Still open")).toMatchObject({ thread_ts: page.ts, reply_broadcast: "true" });
  await say("seen", page, "No more reminders");
  await watch.pass();
  await watch.pass(HOUR);
  expect(pages()).toHaveLength(2);
  script.alerts = [{ ...script.alerts[0], reraise: true }];
  await message("materially worse");
});

test("false keeps the page as a case, and a mistyped id never stands for the thread's finding", async () => {
  const { page, say, start } = await paged();
  await say("false shop/other", page, "there is no finding shop/other");
  await say("snooze shop/other 2h", page, "shop/other is not open");
  await say("False alarm", page, "Kept as a false page");
  expect((await start(["status", "--json"]).exited).stdout).not.toContain("snoozed");
});

test("a question is answered with tools, and a correction is kept only once confirmed", async () => {
  const { app, page, say, script, asked, read, message } = await paged();
  const replies = [
    uses("earlier_findings", {}),
    says("It is the first time."),
    uses("offer_fact", { fact: "The back till lags on Sundays." }),
    says("Noted."),
  ];
  script.ask = () => replies.shift();
  expect(await say("has this happened before?", page, "first time")).toMatchObject({ thread_ts: page.ts });
  expect(asked[0].request.messages[0].content).toMatch(/front\.level[^]*under the page for shop\/gap/);
  expect(asked[1].request.messages.at(-1).content[0]).toMatchObject({ type: "tool_result" });
  expect(asked[1].request.messages.at(-1).content[0].is_error).toBeFalsy();

  const offer = await say("it always lags on Sundays", page, "Shall I keep this");
  expect(asked[2].request.messages[1].content).toBe("It is the first time.");
  expect(read("manual/90-facts.md")).toBeUndefined();
  await app.press(OPERATOR, "yes", offer);
  await message("Kept beside the manual");
  expect(read("manual/90-facts.md")).toContain("The back till lags on Sundays.");
});

test("what is not understood gets one line, and no model", async () => {
  const { page, say, asked } = await paged();
  for (const [typed, under, words] of [
    ["ack", page, "Give a cause"],
    ["snooze a while", page, "Say for how long"],
    ["snooze 30d", page, "up to 7d"],
    ["seen", undefined, "name the finding: seen shop/gap"],
    ["approve", page, "Nothing is waiting"],
    ["why? ".repeat(900), page, "may have 4000 characters"],
    ["help", undefined, "Under a page"],
  ])
    expect(shown(await say(typed, under, words))).not.toContain("\n");
  expect(asked).toEqual([]);
});

test("with no API key, ack takes an expression as typed and a question says what is missing", async () => {
  const { page, say, watch, slack, save, asked, acknowledgements, read } = await paged();
  await watch.kill("SIGTERM");
  save(".env", `SLACK_WEBHOOK_URL=${slack.url}\n`);
  await eventually(async () => shown(await say("why?", page, "")).includes("ANTHROPIC_API_KEY"));
  asked.length = 0;
  await say("ack double count, page me if `front.level > 5 && back.level < 9`", page, "Acknowledge shop/gap?");
  await say("ok", page, "Acknowledged");
  expect(read(`acknowledgements/${acknowledgements()[0]}`)).toMatch(
    /front\.level > 5 && back\.level < 9[^]*\ndouble count\n/,
  );
  expect(asked).toEqual([]);
});
