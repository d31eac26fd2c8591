import { existsSync } from "node:fs";
import { InputError } from "../core/errors.js";
import { readStored } from "../store/files.js";
import { type Workspace, workspaceAt } from "../store/workspace.js";
import { STATE_VERSION, type WatchState } from "../watch/state.js";

/** For commands that do not read the config. A mute or acknowledgement in the wrong folder would silently do nothing. */
export function existingWorkspace(dir: string): Workspace {
  const workspace = workspaceAt(dir);
  if (existsSync(workspace.config)) return workspace;
  throw new InputError({
    problem: `there is no onshift.yaml in ${workspace.root}`,
    remedy: "Run onshift init here, or name a workspace with --dir.",
  });
}

/** The state of the watch that ran last, which may have been a shadow one. */
export async function lastState(dir: string): Promise<{ state?: WatchState; workspace: Workspace; shadow: boolean }> {
  const [real, shadow] = [existingWorkspace(dir), workspaceAt(dir, { shadow: true })];
  const [own, shadows] = await Promise.all(
    [real, shadow].map(({ state }) => readStored<WatchState>(state, STATE_VERSION)),
  );
  if (shadows && shadows.savedAt > (own?.savedAt ?? 0)) return { state: shadows, workspace: shadow, shadow: true };
  return { state: own, workspace: real, shadow: false };
}
