import { expect, onTestFinished } from "vitest";
import { anthropic, calmVerdict } from "./anthropic.js";
import { createWorld } from "./world-parts.js";

export { calmVerdict };

/** An alert that passes the gate in a default world. */
export const stall = (changes = {}) => ({
  key: "poller-stall",
  title: "Results are frozen",
  reasoning: "The results are stale and the poller is silent.",
  suggested_fix: "Restart the poller.",
  signals: ["results.age_s", "poller.polls"],
  current: true,
  material: true,
  reraise: false,
  covered_by: null,
  severity: "warning",
  ...changes,
});

export const incident = (...alerts) => ({
  ...calmVerdict,
  assessment: "incident",
  summary: "Trouble.",
  next_wake_seconds: 60,
  alerts,
});

/**
 * A running watch on a simulated clock, with the real model judge before a stand-in that enforces the API's rules.
 * Set `cheap` to a verdict or a function that gives one; `deep` answers the same unless it is set.
 */
export async function startWorld(options = {}) {
  const world = createWorld(options);
  const answerFor = (body) => (body.model === "claude-haiku-5-5" ? world.cheap : (world.deep ?? world.cheap));
  const model = anthropic({
    now: () => world.trueTime(),
    answer: (body) => (typeof answerFor(body) === "function" ? answerFor(body)(body) : answerFor(body)),
  });
  Object.assign(world, {
    model,
    cheap: calmVerdict,
    deep: undefined,
    cheapCalls: () => model.calls.filter((body) => body.model === "claude-haiku-5-5"),
    deepCalls: () => model.calls.filter((body) => body.model !== "claude-haiku-5-5"),
    lastPrompt: () => world.cheapCalls().at(-1).messages[0].content,
  });
  onTestFinished(() => expect(model.violations).toEqual([]));
  await options.before?.(world);
  await world.start();
  return world;
}
