import { existsSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { run } from "../io/exec.js";
import type { Fence } from "./fence.js";

export type SandboxKind = "bubblewrap" | "sandbox-exec" | "none";

/** Set for everything that a run starts, which is how strays are found. */
export const RUN_MARKER = "ONSHIFT_RUN";

const BUBBLEWRAP = [
  "bwrap",
  "--dev-bind",
  "/",
  "/",
  "--unshare-pid",
  "--proc",
  "/proc",
  "--cap-drop",
  "ALL",
  "--die-with-parent",
];
const MAC_PROFILE = "(version 1)(allow default)";

let found: Promise<SandboxKind> | undefined;

/** What can confine commands on this machine. Being installed is not enough: containers often forbid it. */
export function availableSandbox(): Promise<SandboxKind> {
  const [kind, trial]: [SandboxKind, string[]] =
    process.platform === "darwin" ? ["sandbox-exec", ["sandbox-exec", "-p", MAC_PROFILE]] : ["bubblewrap", BUBBLEWRAP];
  found ??= run({ argv: [...trial, "true"], signal: AbortSignal.timeout(20_000) }).then(
    ({ code }) => (code === 0 ? kind : "none"),
    () => "none",
  );
  return found;
}

/**
 * Wraps a command so that the system itself keeps it, and all that it starts, from reading `.env` and from writing to
 * the workspace outside the run's own folders. Checking arguments cannot do that for a script.
 */
export function confine(kind: SandboxKind, argv: string[], { root, secrets, guarded, own }: Fence): string[] {
  if (kind === "none") return argv;
  const readOnly = [root, ...guarded].filter((path) => existsSync(path));
  if (kind === "sandbox-exec") {
    const paths = (list: string[]) => list.map((path) => `(subpath ${JSON.stringify(path)})`).join("");
    const rules = `(deny file-write* ${paths(readOnly)})(allow file-write* ${paths(own)})(deny file-read-data file-write* ${paths([secrets])})`;
    return ["sandbox-exec", "-p", MAC_PROFILE + rules, ...argv];
  }
  return [
    ...BUBBLEWRAP,
    ...readOnly.flatMap((path) => ["--ro-bind", path, path]),
    ...own.flatMap((path) => ["--bind", path, path]),
    ...(existsSync(secrets) ? ["--ro-bind", "/dev/null", secrets] : []),
    "--",
    ...argv,
  ];
}

/** Kills what a run started and left behind, even if that left its process group or outlived `serve`. Linux only. */
export async function killStrays(runId: string): Promise<void> {
  const pids = (await readdir("/proc").catch(() => [])).filter((name) => /^\d+$/.test(name));
  for (const pid of pids) {
    const environment = await readFile(`/proc/${pid}/environ`, "latin1").catch(() => "");
    try {
      if (environment.split("\0").includes(`${RUN_MARKER}=${runId}`)) process.kill(Number(pid), "SIGKILL");
    } catch {
      // It has gone already.
    }
  }
}
