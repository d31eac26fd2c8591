import { onTestFinished } from "vitest";
import { systemClock } from "../../src/core/clock.js";
import { channelConfig } from "../../src/notify/registry.js";

/** Pauses pass at once. Deadlines stay real. */
const clock = { ...systemClock, after: (ms, callback) => systemClock.after(ms <= 1000 ? 0 : ms, callback) };

export const pageAbout = (key, more = {}) => ({
  key,
  phase: "open",
  kind: "page",
  topic: "finding",
  severity: "critical",
  at: 0,
  headline: `${key} is frozen`,
  paragraphs: ["Why."],
  ...more,
});

export const recoveryOf = (key) => pageAbout(key, { phase: "resolve", kind: "notice", headline: `${key} recovered` });

/** A channel as the outbox and the chat would drive it. */
export function openChannel(settings) {
  const channel = channelConfig.parse(settings).open({ name: "phone" });
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const context = { memory: {}, clock, signal: stop.signal };
  const heard = [];
  const listening = { ...context, memory: {}, connected() {} };
  return {
    channel,
    heard,
    memory: context.memory,
    listenerMemory: listening.memory,
    send: (...messages) => channel.send(messages, context),
    check: () => channel.check({ ...context, listening: true }),
    /** Resolves to the error that ended it. */
    listen: (receive = async (incoming) => void heard.push(incoming)) =>
      channel.inbound.listen({ ...listening, receive }).catch((error) => error),
  };
}
