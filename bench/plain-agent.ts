// What anyone would write first, and what onshift is measured beside: a fixed tick, the manual, raw values, no cache.
import { MINUTE } from "../dist/core/duration.js";

export const TICK = 5 * MINUTE;
export const VALUES_KEPT = 60;

const INSTRUCTION = "You watch a production system. Read the manual and the telemetry, and say whether to page.";

/** Of the times at which there is a reading, those at which it looks. `phase` is the reading that it starts at. */
export function plainLooks(readAt: number[], phase = 0): number[] {
  const looks: number[] = [];
  for (const at of readAt.slice(phase)) if (at - (looks.at(-1) ?? -Infinity) >= TICK) looks.push(at);
  return looks;
}

export function plainRequest(model: string, manual: string, series: Record<string, unknown[]>) {
  const recent = Object.entries(series).map(([name, values]) => [name, values.slice(-VALUES_KEPT)]);
  return {
    model,
    max_tokens: 1000,
    system: `${INSTRUCTION}\n\n${manual}`,
    messages: [{ role: "user", content: JSON.stringify(Object.fromEntries(recent)) }],
  };
}

/** One tick over HTTP: every source at once, then the model. It stores nothing. */
export async function plainTick(sources: string[], api: { url: string; key: string }, model: string, manual: string) {
  const answers = await Promise.all(sources.map(async (url) => (await fetch(url)).json() as Promise<object>));
  const series = answers.flatMap((answer) => Object.entries(answer).map(([name, value]) => [name, [value]]));
  const reply = await fetch(`${api.url}/v1/messages`, {
    method: "POST",
    headers: { "x-api-key": api.key, "anthropic-version": "2023-06-01" },
    body: JSON.stringify(plainRequest(model, manual, Object.fromEntries(series))),
  });
  if (!reply.ok) throw new Error(`the plain agent's call failed: ${await reply.text()}`);
  return reply.json();
}
