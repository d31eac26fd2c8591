import { describe, expect, test } from "vitest";
import { closing } from "../support/cleanup.js";
import { discover, openSource } from "../support/open-source.js";
import { serve } from "../support/serve.js";

const answering = async (answer) => closing(await serve(typeof answer === "function" ? answer : () => answer));
const open = (url, settings = {}) => openSource({ type: "http", url, signals: { a: "a" }, ...settings });
const hang = () => new Promise(() => {});

test("an event field stays text in the URL, a header and the body", async () => {
  const server = await answering({ body: { a: 1 } });
  const id = 'a/b?c="é"\r\nx: y';
  const settings = { method: "post", headers: { "X-Event": "{{event.id}}" }, body: '{"id": "{{event.id}}"}' };
  expect(await open(`${server.url}/events/{{event.id}}`, settings).read(id)).toEqual({ a: 1 });
  const [{ url, headers, body }] = server.requests;
  expect(url.pathname.split("/").map(decodeURIComponent)).toEqual(["", "events", id]);
  expect([decodeURIComponent(headers["x-event"]), JSON.parse(body).id]).toEqual([id, id]);
  await expect(open(`${server.url}/{{event.id}}`).read("..")).rejects.toThrow("cannot be part of a URL");
});

test.each([
  ["a sign-in page", { body: "<html>" }, "transient", "looks like HTML"],
  ["an empty answer", { body: "" }, "transient", "it is empty"],
  ["a huge answer", { body: " ".repeat(17 * 2 ** 20) }, "permanent", "limit of 16 MB"],
  ["endless nesting", { body: "[".repeat(5000) + "]".repeat(5000) }, "permanent", "nested deeper"],
  ["a 401", { status: 401 }, "credential", "HTTP 401"],
  ["a 404", { status: 404 }, "permanent", "HTTP 404"],
  ["a 503", { status: 503, body: "warming up" }, "transient", "HTTP 503: warming up"],
  ["a redirect loop", { status: 302, headers: { location: "/" } }, "permanent", "HTTP 302"],
])("%s is a failure that names its cause", async (_, answer, kind, why) => {
  const { url } = await answering(answer);
  await expect(open(url).read()).rejects.toMatchObject({ kind, message: expect.stringContaining(why) });
});

test("a server that hangs, or is down, fails without showing the URL's path", async () => {
  const server = await answering(hang);
  await expect(open(`${server.url}/secret`, { timeout: "100ms" }).read()).rejects.toThrow("no answer within");
  await server.close();
  await expect(open(`${server.url}/secret`).read()).rejects.toThrow(/^[\d.:]+ did not answer \(ECONNREFUSED\)$/);
});

test("a redirect is followed within the origin, and no further", async () => {
  const elsewhere = await answering({ body: { a: 2 } });
  const targets = { "/near": "/data", "/far": elsewhere.url };
  const server = await answering(({ url }) =>
    targets[url.pathname] ? { status: 307, headers: { location: targets[url.pathname] } } : { body: { a: 1 } },
  );
  expect(await open(`${server.url}/near`).read()).toEqual({ a: 1 });
  await expect(open(`${server.url}/far`).read()).rejects.toThrow("HTTP 307");
  expect(elsewhere.requests).toEqual([]);
});

test.each([
  ["p%40ss", "p@ss"],
  ["100%", "100%"],
])("the password %s in a URL is sent as %s", async (typed, sent) => {
  const server = await answering({ body: { a: 1 } });
  await open(server.url.replace("//", `//me:${typed}@`)).read();
  expect(server.requests[0].headers.authorization).toBe(`Basic ${btoa(`me:${sent}`)}`);
});

test("check_url proves the credential", async () => {
  const { url } = await answering({ status: 403 });
  await expect(open(url, { check_url: url }).check()).rejects.toMatchObject({ kind: "credential" });
});

test("a probe observes any status, and no answer at all", async () => {
  const server = await answering({ status: 502 });
  const probe = open(server.url, { signals: {} });
  expect(await probe.read()).toEqual({ status: 502, latency_ms: expect.any(Number) });
  await server.close();
  expect(await probe.read()).toMatchObject({ status: { value: 0, unanswered: expect.any(String) } });
});

test("a Prometheus query that hangs, or is answered by something else, is unknown alone", async () => {
  const good = { body: { data: { resultType: "scalar", result: [0, "7"] } } };
  const { url } = await answering(({ url }) => ({ good, odd: { body: {} } })[url.searchParams.get("query")] ?? hang());
  const { source, call } = openSource({ type: "prometheus", url, signals: { good: "good", odd: "odd", slow: "slow" } });
  const observed = await call((context) => source.read({ ...context, signal: AbortSignal.timeout(3000) }));
  expect([...observed.values()]).toMatchObject([
    7,
    { unknown: expect.stringContaining("not a Prometheus") },
    { unknown: expect.stringContaining("timeout") },
  ]);
});

describe("discovery", () => {
  const found = async (body, settings = {}, options = {}) =>
    discover({ type: "http", url: (await answering({ body })).url, ...settings }, options);

  test("ids and mappings become events, once each", async () => {
    expect(await found([7, { id: "a", name: "Spring\n10k", laps: 2, nested: {} }, "7"])).toEqual([
      { id: "7", name: "7", fields: { id: "7", name: "7" } },
      { id: "a", name: "Spring 10k", fields: { id: "a", name: "Spring 10k", laps: 2 } },
    ]);
  });

  test("an empty list means that nothing is live", async () => {
    expect(await found({ events: [{ id: 1, live: false }] }, { pick: "events[?live]" })).toEqual([]);
  });

  test.each([
    [{ error: "maintenance" }, "events[?live]", "matched nothing"],
    [[{ slug: "a" }], "@", "has no id"],
    [Array.from({ length: 1001 }, (_, id) => id), "@", "limit of 1000"],
  ])("an answer that is not understood is a failure (%#)", async (body, pick, why) => {
    await expect(found(body, { pick })).rejects.toThrow(why);
  });

  test("secrets in fields are redacted", async () => {
    const [event] = await found([{ id: 1, note: "hunter2" }], {}, { redact: (text) => text.replace("hunter2", "*") });
    expect(event.fields.note).toBe("*");
  });
});
