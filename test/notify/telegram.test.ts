import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { keyOfThread } from "../../src/notify/inbound.js";
import { closing } from "../support/cleanup.js";
import { eventually } from "../support/cli.js";
import { openChannel, pageAbout, recoveryOf } from "../support/open-channel.js";
import { folderWith } from "../support/serve.js";
import { OPERATOR, startTelegram, telegramRefusal } from "../support/telegram.js";

async function bot(settings = {}) {
  const api = closing(await startTelegram());
  onTestFinished(() => expect(api.violations).toEqual([]));
  return { api, ...openChannel({ ...api.settings, ...settings }) };
}
const question = { id: "0a1b2c3d", options: ["approve", "reject"] };

test("a page rings as plain text, and its update and silent recovery reply to it", async () => {
  const { api, send } = await bot();
  await send(pageAbout("e/k", { headline: "<b>*Frozen*</b>" }));
  await send(pageAbout("e/k", { phase: "update" }));
  await send(recoveryOf("e/k"));
  await send(pageAbout("e/k"));
  const [page] = api.messages;
  expect([page.text, page.parse_mode]).toEqual(["<b>*Frozen*</b>\n\nWhy.", undefined]);
  expect(api.messages.map((each) => [each.disable_notification, each.reply_parameters?.message_id])).toEqual([
    [false, undefined],
    [false, page.message_id],
    [true, page.message_id],
    [false, undefined],
  ]);
});

test("a storm rings once, loses nothing, and a reply to it names no finding", async () => {
  const { api, send, memory } = await bot();
  const keys = Array.from({ length: 20 }, (_, index) => `e/k${index}`);
  await send(...keys.map((key) => pageAbout(key, { paragraphs: [`${"word ".repeat(80)}end of ${key}.`] })));
  expect(api.messages.filter((each) => !each.disable_notification)).toHaveLength(1);
  for (const key of keys) expect(api.messages.map(({ text }) => text).join()).toContain(`end of ${key}.`);
  expect(keyOfThread(memory, `${api.settings.chat}/${api.messages[0].message_id}`)).toBeUndefined();
});

test("after a rate limit within a batch, nothing that was taken is sent again", async () => {
  const { api, send } = await bot();
  const long = pageAbout("question:1", { kind: "notice", paragraphs: ["a".repeat(3000), "b".repeat(3000)], question });
  api.interfere = () => api.messages.length === 2 && telegramRefusal(429, "Too Many Requests", { retry_after: 7 });
  await expect(send(recoveryOf("e/k"), long)).rejects.toMatchObject({ kind: "transient", retryAfterMs: 7000 });
  api.interfere = undefined;
  await send(recoveryOf("e/k"), long);
  expect(api.messages.map(({ text, reply_markup: buttons }) => [text.slice(0, 5), !!buttons])).toEqual([
    ["e/k r", false],
    ["(1/2)", false],
    ["(2/2)", true],
  ]);
});

test("a picture that is refused goes as a document, and a lost file fails nothing", async () => {
  const { api, send } = await bot();
  const { dir } = closing(folderWith({ "a.png": "short-picture", "b.png": "tall-picture" }));
  api.interfere = (method, { form }) =>
    method === "sendPhoto" && form.includes("tall-picture") && telegramRefusal(400, "PHOTO_INVALID_DIMENSIONS");
  await send(pageAbout("run:1", { files: ["gone.png", "a.png", "b.png"].map((name) => join(dir, name)) }));
  expect(api.messages.slice(1)).toMatchObject([{ text: "Could not be uploaded: gone.png." }]);
  expect(api.uploads).toMatchObject([
    { method: "sendPhoto", form: expect.stringContaining("short-picture") },
    { method: "sendDocument", form: expect.stringContaining("tall-picture") },
  ]);
});

test.each([
  [telegramRefusal(401, "Unauthorized"), "credential"],
  [telegramRefusal(403, "Forbidden: bot was blocked by the user"), "credential"],
  [telegramRefusal(400, "Bad Request: chat not found"), "credential"],
  [{ status: 502, body: "no route to /bot123456:standInTelegramToken/sendMessage" }, "transient"],
  [{ status: 200, body: "<html>Sign in to this network</html>" }, "permanent"],
])("%j fails as %s, without the token", async (answer, kind) => {
  const { api, send } = await bot();
  api.interfere = () => answer;
  const error = await send(pageAbout("e/k")).catch((thrown) => thrown);
  expect([error.kind, error.cause]).toEqual([kind, undefined]);
  expect(error.stack).not.toContain("standInTelegramToken");
});

test("bots, edits and forwards are dropped, and every press is answered", async () => {
  const { api, send, listen, heard, memory } = await bot();
  await send(pageAbout("question:0a1b2c3d", { question }));
  const [asked] = api.messages;
  api.write("bot", { from: { ...OPERATOR, is_bot: true } });
  api.write("edit", { as: "edited_message" });
  api.write("forward", { forward_origin: { type: "hidden_user" } });
  api.deliver({ callback_query: { id: "odd", from: OPERATOR, message: asked, data: "?" } });
  api.write("@onshift_bot why?", { under: asked });
  api.press(asked, "reject");
  void listen();
  await eventually(() => api.pending.length === 0);
  expect(heard).toMatchObject([{ text: "why?", sender: "1001" }, { choice: { question: "0a1b2c3d", option: 1 } }]);
  expect(keyOfThread(memory, heard[0].repliesTo)).toBe("question:0a1b2c3d");
  expect(api.answered).toHaveLength(2);
});

test("a message that could not be put on record is delivered again", async () => {
  const { api, listen, heard } = await bot();
  api.write("first");
  api.write("second");
  const failing = async ({ text }) => {
    if (text === "second") throw new Error("disk full");
  };
  expect((await listen(failing)).message).toBe("disk full");
  void listen();
  await eventually(() => api.pending.length === 0);
  expect(heard.map(({ text }) => text)).toEqual(["second"]);
});

test("an offset from long ago does not discard updates that are numbered afresh", async () => {
  const { api, listen, heard, listenerMemory } = await bot();
  Object.assign(listenerMemory, { offset: "900000", offsetAt: "0" });
  api.write("hello");
  void listen();
  await eventually(() => api.pending.length === 0);
  expect(heard).toHaveLength(1);
});

test("the check proves the token and the chat, finds a webhook, and sends nothing", async () => {
  const { api, check } = await bot();
  expect(await check()).toContain("@onshift_bot");
  await expect(openChannel({ ...api.settings, chat: 5 }).check()).rejects.toThrow("chat not found");
  api.webhook = "https://example.com/hook";
  await expect(check()).rejects.toThrow("has a webhook");
  expect(api.messages).toEqual([]);
});
