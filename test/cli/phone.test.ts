import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { closing } from "../support/cleanup.js";
import { eventually } from "../support/cli.js";
import { dutyFile, uses } from "../support/duty-desk.js";
import { GROUP, OTHER_PHONE, startEvolution } from "../support/evolution.js";
import { alertOn, startRig, verdictWith } from "../support/rig.js";
import { folderWith } from "../support/serve.js";
import { OPERATOR, STRANGER, startTelegram } from "../support/telegram.js";

/** Each service as a person uses it. `reply` returns what `deliver` can deliver again. */
const phones = {
  async telegram() {
    const api = closing(await startTelegram());
    async function deliver(update) {
      api.deliver(update);
      await eventually(() => api.pending.length === 0);
    }
    async function reply(text, under, stranger = false) {
      const update = api.write(text, { under, from: stranger ? STRANGER : OPERATOR });
      await eventually(() => api.pending.length === 0);
      return update;
    }
    return { api, deliver, reply };
  },
  async whatsapp() {
    const api = closing(await startEvolution(GROUP));
    const deliver = (event) => eventually(async () => (await api.deliver(event)) === 200);
    async function reply(text, under, stranger = false) {
      const event = api.event(text, { under, from: stranger ? OTHER_PHONE : undefined });
      await deliver(event);
      return event;
    }
    return { api, deliver, reply };
  },
};

async function workspace(service) {
  const phone = await phones[service]();
  const values = { level: 0 };
  const rig = closing(await startRig({ values, settings: { channels: { phone: phone.api.settings } } }));
  const saying = (words) => phone.api.messages.filter(({ text }) => text.includes(words));
  return { ...phone, rig, values, saying, told: (words) => eventually(() => saying(words)[0], words) };
}

test.each(Object.keys(phones))("%s: page, ack, confirmation and silence", async (service) => {
  const { rig, api, values, reply, told } = await workspace(service);
  const draft = { cause: "A sale.", reraise_if: "it passes 50", reraise_when: "front.level > 50" };
  const alerts = [alertOn("level", "high", "Level is high")];
  values.level = 10;
  rig.model.answer = ({ messages }) =>
    JSON.stringify(messages).includes("The operator wrote")
      ? { reply: { content: [{ type: "text", text: JSON.stringify(draft) }] } }
      : verdictWith(alerts);
  const watch = rig.start();
  rig.start(["serve"]);
  const ticks = async (more) => {
    const until = watch.ticks().length + more;
    await eventually(() => watch.ticks().length >= until);
  };
  const status = () => Object.values(rig.state().events)[0].findings[0].status;

  const page = await told("Level is high");
  await ticks(2);
  await reply("ack a sale, tell me if it passes 50", page);
  const offer = await told("front.level > 50");
  await reply("yes", offer, true);
  await ticks(2);
  expect(status()).toBe("paged");
  await reply("yes", offer);
  await told("Acknowledged");
  await eventually(() => status() === "acknowledged");
  await ticks(5);
  expect(api.messages).toHaveLength(3);
});

test.each(Object.keys(phones))("%s: an approval runs once, and never for a stranger", async (service) => {
  const { rig, reply, deliver, told, saying } = await workspace(service);
  const { dir: workdir } = closing(folderWith());
  const log = join(workdir, "log");
  rig.write("duties/ship.md", dutyFile({ workdir, permissions: { approve: ["run(sh *)"] } }));
  rig.model.answer = () => uses("request_approval", { command: ["sh", "-c", "echo once >> log"], message: "Ready." });
  const first = rig.start(["serve"]);
  await eventually(() => first.output.stderr.includes("serving"));
  expect((await rig.start(["duty", "run", "ship"]).exited).stdout).toContain("answer");
  const request = await told("asks for approval");

  const calls = rig.model.calls.length;
  await reply("approve", request, true);
  await reply("status");
  await told("has not run yet");
  expect([existsSync(log), rig.model.calls.length]).toEqual([false, calls]);

  const approval = await reply("approve", request);
  await told("Approved");
  await eventually(() => existsSync(log) && readFileSync(log, "utf8"));
  await first.kill("SIGKILL");
  rig.start(["serve"]);
  await deliver(approval);
  await reply("approve", request);
  await reply("help");
  await told("Under a page");
  await told("answered already");
  expect([readFileSync(log, "utf8"), saying("answered already").length]).toEqual(["once\n", 1]);
});

test("doctor proves each connection without sending", async () => {
  const [telegram, whatsapp] = [closing(await startTelegram()), closing(await startEvolution())];
  const rig = closing(await startRig({ settings: { channels: { bot: telegram.settings, app: whatsapp.settings } } }));
  whatsapp.states.spare = "close";
  const { code, stdout } = await rig.start(["doctor"]).exited;
  expect(stdout).toMatch(/@onshift_bot can see chat[^]*instance spare: not connected/);
  expect([code, telegram.messages, whatsapp.messages]).toEqual([1, [], []]);
});
