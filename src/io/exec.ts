import { spawn } from "node:child_process";
import type { Readable } from "node:stream";
import { errorCode, Failure } from "../core/errors.js";
import { LIMITS } from "../core/limits.js";
import { formatBytes, oneLine } from "../core/text.js";

export interface Command {
  /** The program and its arguments. No shell ever reads them. */
  argv: string[];
  cwd?: string | undefined;
  /** Added to a minimal environment: the watch's own secrets are not passed on. */
  env?: Record<string, string> | undefined;
  signal: AbortSignal;
}

export interface Exit {
  /** Null when a signal ended it. */
  code: number | null;
  stdout: string;
  stderr: string;
}

const INHERITED = ["PATH", "HOME", "USER", "LANG", "TZ", "TMPDIR"];

export function minimalEnvironment(extra: Record<string, string> = {}): Record<string, string> {
  const inherited = INHERITED.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : []));
  return { ...Object.fromEntries(inherited), ...extra };
}

/** Resolves for any exit code. On abort, or past the size limit, the command dies with all that it started. */
export function run({ argv: [program = "", ...args], cwd, env, signal }: Command): Promise<Exit> {
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, {
      cwd,
      env: minimalEnvironment(env),
      detached: true,
      stdio: ["ignore", "pipe", "pipe"],
    });
    const abandon = (reason: unknown) => {
      signal.removeEventListener("abort", onAbort);
      reject(reason);
      child.stdout.destroy();
      child.stderr.destroy();
      killGroup(child.pid);
    };
    const onAbort = () => abandon(signal.reason);
    signal.addEventListener("abort", onAbort);

    let size = 0;
    const collect = (stream: Readable) => {
      const chunks: Buffer[] = [];
      stream.on("data", (chunk: Buffer) => {
        size += chunk.length;
        if (size <= LIMITS.responseBytes) chunks.push(chunk);
        else abandon(new Failure(`${program} printed more than the limit of ${formatBytes(LIMITS.responseBytes)}`));
      });
      return () => new TextDecoder().decode(Buffer.concat(chunks));
    };
    const [stdout, stderr] = [collect(child.stdout), collect(child.stderr)];
    child.on("error", (cause) => {
      const why = errorCode(cause) === "ENOENT" ? "it was not found" : errorCode(cause);
      abandon(new Failure(`${program} could not be started: ${why}`, { kind: "permanent", cause }));
    });
    child.on("close", (code) => {
      signal.removeEventListener("abort", onAbort);
      resolve({ code, stdout: stdout(), stderr: stderr() });
    });
  });
}

/** What a command printed. Any exit code but zero throws. */
export async function runForOutput(command: Command): Promise<string> {
  const { code, stdout, stderr } = await run(command);
  if (code === 0) return stdout;
  const lastWords = oneLine(stderr.trim().split("\n").at(-1) ?? "");
  const ending = code === null ? "was killed" : `exited with ${code}`;
  throw new Failure(`${command.argv[0]} ${ending}${lastWords && `: ${lastWords}`}`);
}

export function killGroup(pid: number | undefined): void {
  try {
    if (pid !== undefined) process.kill(-pid, "SIGKILL");
  } catch {
    // It has gone already.
  }
}
