import { join } from "node:path";
import { expect, test } from "vitest";
import { keyOfThread } from "../../src/notify/inbound.js";
import { closing } from "../support/cleanup.js";
import { eventually } from "../support/cli.js";
import { GROUP, PHONE, startEvolution } from "../support/evolution.js";
import { openChannel, pageAbout, recoveryOf } from "../support/open-channel.js";
import { folderWith } from "../support/serve.js";

async function phone(chat = PHONE) {
  const api = closing(await startEvolution(chat));
  return { api, ...openChannel(api.settings) };
}

async function listening(chat = PHONE, receive) {
  const place = await phone(chat);
  void place.listen(receive);
  await eventually(() => place.api.deliver({}));
  return place;
}

test("a disconnected instance never counts as delivered, and the second takes over", async () => {
  const { api, send, check } = await phone();
  expect(await check()).toBe("connected through main and spare");
  api.states.main = "close";
  await expect(check()).rejects.toThrow("instance main: not connected");
  await send(pageAbout("e/k"));
  api.states.spare = undefined;
  await expect(send(pageAbout("e/l"))).rejects.toThrow(/main: .*\(close\); .*spare: .*\(no state\)/);
  expect([api.messages, api.lost]).toMatchObject([[{ instance: "spare", number: PHONE }], []]);
});

test("what the second instance delivers says that the first is down, for as long as it is", async () => {
  const { api, send } = await phone();
  for (const state of ["open", "close", "open"]) {
    api.states.main = state;
    await send(pageAbout("e/k"));
  }
  expect(api.messages.map(({ text }) => text.includes("main is not working"))).toEqual([false, true, false]);
});

test("a wrong key is a rejected credential", async () => {
  const { api } = await phone();
  const { send } = openChannel({ ...api.settings, api_key: "wrong" });
  await expect(send(pageAbout("e/k"))).rejects.toMatchObject({ kind: "credential" });
});

test("a recovery quotes its page, and goes without the quote if that is refused", async () => {
  const { api, send } = await phone();
  for (const key of ["e/k", "e/l"]) await send(pageAbout(key));
  await send(recoveryOf("e/k"));
  api.interfere = (_, { quoted }) => quoted && { status: 400 };
  await send(recoveryOf("e/l"));
  expect(api.messages.slice(2).map(({ quoted }) => quoted?.key.id)).toEqual([api.messages[0].id, undefined]);
});

test("a question says how to answer, a command keeps its stars, and a picture follows", async () => {
  const { api, send } = await phone();
  const { dir } = closing(folderWith({ "a.png": "picture" }));
  const asking = (options, text) => ({ question: { id: "1", options }, paragraphs: [text] });
  await send(pageAbout("question:1", asking(["red", "blue"], "1. red\n2. blue")));
  await send(pageAbout("question:2", { ...asking(["approve", "reject"], "rm *old*"), files: [join(dir, "a.png")] }));
  expect(api.messages).toMatchObject([
    { text: expect.stringMatching(/2\. blue\n\nReply to this message with a number\.$/) },
    { text: expect.stringMatching(/^```.*rm \*old\*.*approve or reject\.```$/s) },
    { mediatype: "image", mimetype: "image/png", media: btoa("picture") },
  ]);
});

test("the webhook takes only what carries the secret and is of a sane size", async () => {
  const { api, heard } = await listening();
  expect(await api.deliver(api.event("hi"), {})).toBe(401);
  expect(await api.deliver(api.event("hi"), { "x-onshift-secret": "standInInboundSecreT" })).toBe(401);
  expect(await api.deliver("{")).toBe(400);
  expect(await api.deliver(api.event("x".repeat(1024 * 1024)))).toBe(413);
  expect(heard).toEqual([]);
});

test("without a secret there is no listener", async () => {
  const { settings } = (await phone()).api;
  expect(() => openChannel({ ...settings, listen: { port: settings.listen.port } })).toThrow("secret");
  expect(() => openChannel({ ...settings, listen: undefined })).toThrow("needs listen");
  expect(openChannel({ ...settings, listen: undefined, allow: [] }).channel.inbound).toBeUndefined();
});

test("a message that is not on record is not confirmed", async () => {
  const { api } = await listening(PHONE, () => Promise.reject(new Error("disk full")));
  expect(await api.deliver(api.event("hi"))).toBe(503);
});

test("own messages, edits and forwards are dropped, and a quote leads to its subject", async () => {
  const { api, heard, send, memory } = await listening();
  await send(pageAbout("e/k"));
  const lid = { remoteJid: "555@lid", addressingMode: "lid", remoteJidAlt: `${PHONE}@s.whatsapp.net` };
  for (const event of [
    api.event("own", { key: { fromMe: true } }),
    api.event("forward", { contextInfo: { isForwarded: true } }),
    api.event("", { message: { editedMessage: { message: { conversation: "edit" } } } }),
    { ...api.event("edit"), event: "messages.edited" },
    api.event("seen", { key: lid, under: api.messages[0] }),
    api.event("alike", { key: { remoteJid: `${PHONE}@lid` } }),
  ])
    expect(await api.deliver(event)).toBe(200);
  expect(heard).toMatchObject([{ text: "seen", chat: PHONE, sender: PHONE }, { sender: `${PHONE}@lid` }]);
  expect(keyOfThread(memory, heard[0].repliesTo)).toBe("e/k");
});

test("in a group, the sender is the participant", async () => {
  const { api, heard } = await listening(GROUP);
  await api.deliver(api.event("a", { key: { participant: `${PHONE}:7@s.whatsapp.net` } }));
  await api.deliver(api.event("b", { key: { participant: "555@lid", participantAlt: `${PHONE}@s.whatsapp.net` } }));
  expect(heard).toMatchObject(Array(2).fill({ chat: GROUP, sender: PHONE }));
});
