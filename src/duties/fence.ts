import { realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import type { Workspace } from "../store/workspace.js";

/** A path with its links followed as far as it exists, in the order in which the system would follow them. */
export function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return dirname(path) === path ? path : join(realPath(dirname(path)), basename(path));
  }
}

export function isWithin(folder: string, path: string): boolean {
  // Letter case is ignored, as it is by the file systems of macOS.
  const [outer, inner] = [folder.toLowerCase(), path.toLowerCase()];
  return inner === outer || inner.startsWith(outer.endsWith(sep) ? outer : outer + sep);
}

/** What no duty may touch, whatever its permissions: the secrets, and all that steers the watch and the duties. */
export class Fence {
  readonly root: string;
  readonly secrets: string;
  readonly guarded: string[];

  /** `own` are the folders that this run may write to. */
  constructor(
    workspace: Workspace,
    readonly own: string[],
  ) {
    const { config, env, manual, acknowledgements, duties, hidden, findings, snapshots } = workspace;
    this.root = realPath(workspace.root);
    this.secrets = realPath(env);
    this.guarded = [config, env, manual, acknowledgements, duties, hidden, findings, snapshots].map(realPath);
  }

  /** The guarded path that `path` is in, or that is in it: a recursive copy or search reaches that too. */
  touched(path: string): string | undefined {
    const real = realPath(path);
    if (this.own.some((folder) => isWithin(folder, real))) return this.isSecret(real) ? this.secrets : undefined;
    return this.isSecret(real)
      ? this.secrets
      : this.guarded.find((guarded) => isWithin(guarded, real) || isWithin(real, guarded));
  }

  /** Why some arguments may not be passed, if one of them names a guarded path, however it is spelled. */
  breach(words: string[], cwd: string): string | undefined {
    for (const word of words) {
      if (/(^|[/=:@\s'"])\.env\b(?!\.(example|sample))|\/proc\/\S*environ/i.test(word))
        return "it names a file of secrets";
      const reached = pathsIn(word, cwd)
        .map((path) => this.touched(path))
        .find(Boolean);
      if (reached) return `it reaches ${basename(reached)}, which no duty may touch`;
    }
    return undefined;
  }

  /** A hard link is the same file under another name. */
  private isSecret(real: string): boolean {
    try {
      const [file, secrets] = [statSync(real), statSync(this.secrets)];
      return file.ino === secrets.ino && file.dev === secrets.dev;
    } catch {
      return false;
    }
  }
}

/** Every way in which a program might read an argument as a path: whole, or after `--out=`, `-o`, `@` or `file://`. */
function pathsIn(word: string, cwd: string): string[] {
  if (word.length > 4096 || /^https?:/i.test(word)) return [];
  if (/^file:/i.test(word)) return [fileURLToPath(word)];
  const pieces = word.split(/[=@,:\s"']+/).filter((piece) => /[\w.~]/.test(piece));
  const candidates = new Set([word, ...pieces, ...(/^-[^-]./.test(word) ? [word.slice(2)] : [])]);
  return [...candidates].flatMap((candidate) => {
    const path = candidate.replace(/^~(?=\/|$)/, homedir());
    return [resolve(cwd, path), path.startsWith(sep) ? path : cwd + sep + path];
  });
}
