import type { SignalSpec } from "../core/reading.js";
import type { Observation } from "../signals/observation.js";
import { observeEach, type ReadContext, type Source } from "./source.js";

/** Signals that are read together: one query's, or a log digest's. */
export interface Part {
  signals: SignalSpec[];
  /** What it reads, whatever origin the config gives its signals. */
  measures: string[];
  read(context: ReadContext): Promise<Map<string, Observation>>;
}

export function singlePart(
  signal: SignalSpec,
  measures: string[],
  observe: (context: ReadContext) => Promise<Observation>,
): Part {
  return { signals: [signal], measures, read: async (context) => new Map([[signal.name, await observe(context)]]) };
}

/** A part that fails makes its own signals unknown, and no others. */
export function readParts(parts: Part[]): Pick<Source, "signals" | "read"> {
  return {
    signals: parts.flatMap((part) => part.signals),
    async read(context) {
      const read = parts.map((part) => {
        const observed = part.read(context);
        return observeEach(part.signals, async ({ name }) => (await observed).get(name) ?? null, context.signal);
      });
      return new Map((await Promise.all(read)).flatMap((observations) => [...observations]));
    },
  };
}

/** A fresh query must not corroborate a signal that measures the same thing under another origin. */
export function originsOfQuery(measures: string[], parts: Part[]): string[] {
  const alike = parts.filter((part) => part.measures.some((measure) => measures.includes(measure)));
  return [...new Set([...measures, ...alike.flatMap((part) => part.signals.flatMap((signal) => signal.origins))])];
}
