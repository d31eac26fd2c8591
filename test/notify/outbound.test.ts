import { createHmac } from "node:crypto";
import { expect, test } from "vitest";
import { foldResolved } from "../../src/notify/backlog.js";
import { closing } from "../support/cleanup.js";
import { openChannel, pageAbout, recoveryOf } from "../support/open-channel.js";
import { startPagerDuty } from "../support/pagerduty.js";
import { serve } from "../support/serve.js";

async function pager(settings = {}) {
  const api = closing(await startPagerDuty());
  return { api, ...openChannel({ ...api.settings, ...settings }) };
}

test("PagerDuty is woken once by a page of any size, never by a notice, and resolves", async () => {
  const { api, send, channel, memory } = await pager();
  const key = "k".repeat(2000);
  const page = pageAbout(key, { paragraphs: ["語".repeat(300_000)] });
  await send(page, page, pageAbout("e/l", { kind: "notice" }));
  expect([api.woken.length, api.open.size]).toEqual([1, 1]);
  await send(recoveryOf(key));
  expect([api.open.size, memory, channel.always, channel.tracks]).toEqual([0, {}, true, true]);
});

test("a trouble that ended without a word wakes somebody when it returns", async () => {
  const { api, send } = await pager();
  await send(pageAbout("watch:battery:low"), pageAbout("watch:battery:low", { at: 1000 }));
  expect([api.woken.length, api.open.size]).toEqual([2, 1]);
});

test("a late notice wakes nobody, and closes an alert whose answer was lost", async () => {
  const { api, send } = await pager();
  const parcels = [pageAbout("e/k"), recoveryOf("e/k")].map((message) => ({ route: "pd", message, queuedSince: 0 }));
  const [{ message: late }] = foldResolved(parcels);
  await send(late);
  expect(api.requests).toEqual([]);
  api.loseAnswer = true;
  await expect(send(pageAbout("e/k"))).rejects.toThrow("500");
  api.loseAnswer = false;
  await send(late);
  expect([api.woken.length, api.open.size]).toEqual([1, 0]);
});

test("a wrong routing key is a rejected credential, and PagerDuty cannot be a fallback", async () => {
  const { api, send } = await pager({ routing_key: "x".repeat(32) });
  await expect(send(pageAbout("e/k"))).rejects.toMatchObject({ kind: "credential" });
  expect(() => openChannel({ ...api.settings, always: false })).toThrow("must stay true");
});

test("a webhook gets signed JSON with the same id on a retry, and a redirect is no delivery", async () => {
  const statuses = [302, 204];
  const { url, requests } = closing(await serve(() => ({ status: statuses.shift(), headers: { location: "/in" } })));
  const secret = "standInSigningSecret";
  const { send } = openChannel({ type: "webhook", webhook_url: url, secret, headers: { "X-Team": "ops" } });
  const page = pageAbout("e/k", { files: ["/private/a.png"] });
  await expect(send(page)).rejects.toThrow("302");
  await send(page);
  const [first, { headers, body }] = requests;
  const digest = createHmac("sha256", secret).update(`${headers["x-onshift-timestamp"]}.${body}`).digest("hex");
  expect(headers).toMatchObject({ "x-team": "ops", "x-onshift-signature": `sha256=${digest}` });
  expect(JSON.parse(body)).toMatchObject({ id: JSON.parse(first.body).id, key: "e/k", text: "e/k is frozen\n\nWhy." });
  expect(body).not.toContain("/private");
});
