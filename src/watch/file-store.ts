import { readdir, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { HOUR } from "../core/duration.js";
import { acknowledgementReader } from "../findings/acknowledgement.js";
import { readArchive } from "../findings/archive.js";
import { logHeading } from "../findings/log.js";
import { readMutes } from "../findings/mute.js";
import type { StoredHistory } from "../signals/history.js";
import { appendOnce, ifExists, readStored, replaceFile } from "../store/files.js";
import { fileNameFor } from "../store/names.js";
import type { Workspace } from "../store/workspace.js";
import { Snapshots } from "./snapshots.js";
import { STATE_VERSION, type WatchState } from "./state.js";
import type { WatchStore } from "./store.js";

export function fileStore(workspace: Workspace): WatchStore {
  const snapshots = new Snapshots(workspace.snapshots);
  const historyPath = (event: string) => join(workspace.history, `${fileNameFor(event)}.json`);
  return {
    loadState: () => readStored<WatchState>(workspace.state, STATE_VERSION),
    saveState: (state) => replaceFile(workspace.state, JSON.stringify(state)),

    async append(entries, zone) {
      const files = new Map<string, { heading: string; texts: string[] }>();
      for (const { book, period, text } of entries) {
        const path =
          book === "log" ? join(workspace.findings, `${period}.md`) : join(workspace.closedFindings, `${period}.jsonl`);
        if (!files.has(path)) files.set(path, { heading: book === "log" ? logHeading(period, zone) : "", texts: [] });
        files.get(path)?.texts.push(text);
      }
      for (const [path, { heading, texts }] of files) await appendOnce(path, texts, heading);
    },

    // History can be learned again, so a file that a power cut damaged is no reason to stop.
    loadHistory: (event) => readStored<StoredHistory>(historyPath(event), 1).catch(() => undefined),
    saveHistory: (event, history) => replaceFile(historyPath(event), JSON.stringify(history), { durable: false }),
    dropHistory: (event) => rm(historyPath(event), { force: true }),
    saveRecord: (record, manual) => snapshots.save(record, manual),
    saveLatest: (latest) => replaceFile(workspace.latest, JSON.stringify(latest), { durable: false }),

    async tidy(now) {
      await snapshots.expire(now);
      for (const folder of [dirname(workspace.state), workspace.history]) await removeAbandonedWrites(folder);
    },

    acknowledgements: acknowledgementReader(workspace.acknowledgements),
    mutes: () => readMutes(workspace.mutes),
    closedFindings: (most, wanted) => readArchive(workspace.closedFindings, most, wanted),
  };
}

/** A kill in the middle of an atomic write leaves its temporary file behind. */
async function removeAbandonedWrites(folder: string): Promise<void> {
  for (const name of (await ifExists(readdir(folder))) ?? []) {
    const stats = /\.json\.\d+$/.test(name) ? await ifExists(stat(join(folder, name))) : undefined;
    if (stats && Date.now() - stats.mtimeMs > HOUR) await rm(join(folder, name), { force: true });
  }
}
