import { createRedactor } from "../../src/core/redact.js";
import { SimulatedClock } from "../../src/core/simulated-clock.js";
import { sourceConfig } from "../../src/sources/registry.js";

/** A source named `app`, read as the watch reads it: on a scripted clock, with memory that passes through JSON. */
export function watching(settings, { root = ".", fields = {}, start = Date.now() } = {}) {
  const clock = new SimulatedClock(start);
  const source = sourceConfig.parse(settings).open({ name: "app", root });
  const event = { id: "e1", name: "e1", fields: { id: "e1", ...fields } };
  const context = { clock, event, memory: {}, redact: createRedactor(), signal: new AbortController().signal };
  return {
    source,
    clock,
    context,
    /** The observations after `seconds` more, by their short names. */
    glance: async (seconds = 0) => {
      await clock.advance(seconds * 1000);
      const seen = await source.read(context);
      context.memory = JSON.parse(JSON.stringify(context.memory));
      return Object.fromEntries([...seen].map(([name, observation]) => [name.slice("app.".length), observation]));
    },
  };
}
