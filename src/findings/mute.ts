import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { DAY, MINUTE } from "../core/duration.js";
import { listNames, readStored, replaceFile } from "../store/files.js";

export interface Mute {
  version: 1;
  at: number;
  until: number;
  reason: string;
  /** Limits it to one finding. */
  finding?: string | undefined;
  /** The operator has seen the page: it holds back reminders of that page, and nothing else. */
  remindersOnly?: boolean;
  /** A snooze: the finding pages again at its end, although it has paged before. */
  pagesAfter?: boolean;
}

export const LONGEST_MUTE = 7 * DAY;

/** One that starts in the future was written before the clock was set back, and would outlast what was asked. */
export function activeMutes(mutes: Mute[], now: number): Mute[] {
  return mutes.filter(({ at, until }) => at - MINUTE <= now && now < until);
}

/** The longest of the active mutes that covers a finding. Without one, of those that cover everything. */
export function muteOn(mutes: Mute[], finding?: string): Mute | undefined {
  return mutes
    .filter((mute) => !mute.remindersOnly && (mute.finding === undefined || mute.finding === finding))
    .sort((a, b) => b.until - a.until)[0];
}

/** A file that cannot be read mutes nothing. */
export async function readMutes(folder: string): Promise<(Mute & { file: string })[]> {
  const files = (await listNames(folder)).filter((name) => name.endsWith(".json")).map((name) => join(folder, name));
  const read = await Promise.all(
    files.map((file) =>
      readStored<Mute>(file, 1).then(
        (mute) => mute && { ...mute, file },
        () => undefined,
      ),
    ),
  );
  return read.filter((mute) => mute !== undefined);
}

/** Each mute is its own file, so that two deploy scripts cannot cut one another's short. */
export async function addMute(folder: string, mute: Omit<Mute, "version">): Promise<void> {
  await replaceFile(join(folder, `${randomUUID()}.json`), JSON.stringify({ version: 1, ...mute }));
  await removeMutes(folder, ({ until }) => until <= mute.at);
}

export async function removeMutes(folder: string, which: (mute: Mute) => boolean): Promise<void> {
  for (const mute of await readMutes(folder)) if (which(mute)) await rm(mute.file, { force: true });
}
