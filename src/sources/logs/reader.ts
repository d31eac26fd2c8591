import type { ReadContext } from "../source.js";
import type { Digest } from "./digest.js";
import type { Entry } from "./entry.js";

export interface Progress {
  /** Where the next read starts. Plain JSON. */
  place: unknown;
  /** Set when time ran out: how much is left. */
  behind?: string | undefined;
  /** Set by a first read whose lines do not say when they were written. */
  undated?: boolean;
}

/** A log on this machine. */
export interface LogReader {
  origins: string[];
  /** Adds what came after `place` to the digest, for as long as it `hasTime`. Without a place it starts near the end. */
  read(place: unknown, digest: Digest, context: ReadContext, hasTime: () => boolean): Promise<Progress>;
  /** The last entries, oldest first. */
  latest(context: ReadContext): Promise<Entry[]>;
  check(signal: AbortSignal): Promise<unknown>;
}
