import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/** Starts the built command. `output` fills as it runs; `exited` resolves to it, with the exit code. */
export function startOnshift(args, { env = {}, cwd, cli = CLI, node = process.execPath } = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(ANTHROPIC|CLAUDE)_/.test(name));
  const child = spawn(node, [cli, ...args], { cwd, env: { ...Object.fromEntries(inherited), ...env } });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
  const exited = once(child, "close").then(([code]) => ({ ...output, code }));
  const kill = (signal) => {
    child.kill(signal);
    return exited;
  };
  return { child, output, exited, kill, close: () => kill("SIGKILL") };
}

/** Runs the built command to its end: `{ code, stdout, stderr }`. */
export function onshift(args, options) {
  const { child, exited } = startOnshift(args, options);
  child.stdin.end();
  return exited;
}

/** Waits until `look` gives something truthy, and returns it. */
export async function eventually(look, what = String(look), patience = 60_000) {
  for (const end = Date.now() + patience; Date.now() < end; await delay(25)) {
    const seen = await look();
    if (seen) return seen;
  }
  throw new Error(`Gave up waiting for ${what}`);
}
