import { existsSync } from "node:fs";
import { createInterface } from "node:readline/promises";
import type { Config } from "../config/load.js";
import { systemClock } from "../core/clock.js";
import { InputError } from "../core/errors.js";
import { count, formatUsd } from "../core/text.js";
import { manualOf } from "../judge/manual.js";
import { PRICES } from "../models/prices.js";
import { estimateCost } from "../replay/estimate.js";
import type { ReplayOptions } from "../replay/run.js";
import { workspaceAt } from "../store/workspace.js";

export interface JudgeOptions {
  dir: string;
  judge?: "baseline" | "anthropic";
  check?: boolean;
  yes?: boolean;
  maxUsd?: string;
}

/** A model may look more often than the rehearsal did, and think for longer. */
const LIMIT_OVER_ESTIMATE = 3;

/** Runs `play` under the workspace's settings, if there is one. A model is called only once its cost is agreed. */
export async function withJudge<T>(options: JudgeOptions, play: (options: ReplayOptions) => Promise<T>): Promise<T> {
  const limit = options.maxUsd === undefined ? undefined : Number(options.maxUsd);
  if (limit !== undefined && !(limit > 0))
    throw new InputError({ problem: `--max-usd must be a number above zero, such as 2.5, and is "${options.maxUsd}"` });
  const workspace = workspaceAt(options.dir);
  const found = await workspaceConfig(options.dir);
  if (!found && options.judge !== "anthropic") return showingProgress(play, {});

  const config = found ?? (await withoutWorkspace(workspace.env));
  const { settings, manual, redact } = config;
  const { name, timezone, cadence, patience, covered } = settings;
  const own = { name, timezone, cadence, patience, covered, manual, redact };
  // The baseline reads no manual, so it cannot stand in for the model in a check of one.
  if ((options.judge ?? (options.check ? settings.judge.provider : "baseline")) === "baseline")
    return showingProgress(play, own);

  settings.judge.provider = "anthropic";
  const { checkJudge } = await import("../config/checks.js");
  const slips = checkJudge({ ...settings, judge: { ...settings.judge, read: [] } }, workspace.root);
  if (!settings.judge.api_key)
    throw new InputError({
      problem: "ANTHROPIC_API_KEY is not set",
      remedy: "Export it, add it to .env, or use --judge baseline.",
    });
  if (slips.length > 0) throw new InputError(...slips);
  const { cheap, deep } = settings.judge;
  const prices = { ...PRICES, ...settings.judge.prices };
  const { looks, deepLooks, usd } = await estimateCost((rehearsal) => showingProgress(play, { ...own, ...rehearsal }), {
    manual,
    cheap: prices[cheap]!,
    deep: prices[deep]!,
  });
  const mostUsd = limit ?? Math.ceil(usd * LIMIT_OVER_ESTIMATE);
  await agree(
    `This will cost about ${formatUsd(usd)}: ${count(looks, "look")} by ${cheap} and ${count(deepLooks, "deep look")} by ${deep}. It stops at ${formatUsd(mostUsd)} (--max-usd); the daily budget does not apply.`,
    options.yes,
  );
  const { openJudge } = await import("../config/setup.js");
  return showingProgress(play, { ...own, mostUsd, judge: openJudge(config, systemClock) });
}

/** No workspace is needed here, but one that `--dir` names must exist. */
export async function workspaceConfig(dir: string): Promise<Config | undefined> {
  if (dir === "." && !existsSync(workspaceAt(dir).config)) return undefined;
  const { loadConfig } = await import("../config/load.js");
  return loadConfig(workspaceAt(dir), { without: ["judge", "sources", "delivery"] });
}

async function withoutWorkspace(env: string) {
  const [{ configSchema }, { Variables }, { createRedactor }] = await Promise.all([
    import("../config/schema.js"),
    import("../config/variables.js"),
    import("../core/redact.js"),
  ]);
  const variables = await Variables.read(env, process.env);
  const judge = { api_key: variables.get("ANTHROPIC_API_KEY"), base_url: variables.get("ANTHROPIC_BASE_URL") };
  return {
    settings: configSchema.parse({ name: "replay", judge }),
    manual: manualOf("There is no manual for this system. Judge from the signals' names and history."),
    redact: createRedactor(variables.secrets),
  };
}

async function agree(cost: string, yes = false): Promise<void> {
  process.stderr.write(`${cost}\n`);
  if (yes) return;
  if (process.stdin.isTTY && process.stderr.isTTY) {
    const terminal = createInterface({ input: process.stdin, output: process.stderr });
    const answer = await terminal.question("Go on? [y/N] ").catch(() => "");
    terminal.close();
    if (/^y(es)?$/i.test(answer.trim())) return;
  }
  throw new InputError({ problem: "Nothing was spent.", remedy: "Add --yes to agree to the cost." });
}

async function showingProgress<T>(play: (options: ReplayOptions) => Promise<T>, options: ReplayOptions): Promise<T> {
  if (!process.stderr.isTTY) return play(options);
  const show = (text: string) => process.stderr.write(`\r\u001b[K${text}`);
  let shownAt = 0;
  const onProgress = (done: number, total: number) => {
    if (performance.now() - shownAt < 100) return;
    shownAt = performance.now();
    show(`${options.onTick ? "Estimating" : "Replaying"} ${done} of ${total} (${Math.floor((100 * done) / total)}%)`);
  };
  return play({ ...options, onProgress }).finally(() => show(""));
}
