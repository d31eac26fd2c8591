import { existsSync } from "node:fs";
import { checkJudge } from "../config/checks.js";
import { loadConfig } from "../config/load.js";
import { openJudge, openSetup } from "../config/setup.js";
import { Variables } from "../config/variables.js";
import { systemClock } from "../core/clock.js";
import { limiter } from "../core/concurrency.js";
import { InputError } from "../core/errors.js";
import { createRedactor } from "../core/redact.js";
import { count, formatUsd, nearest } from "../core/text.js";
import { PRICES } from "../models/prices.js";
import { play } from "../practice/drill.js";
import { describeDrill } from "../practice/report.js";
import { familyOf, SCENARIOS, type Scenario, scenariosNamed } from "../practice/scenarios.js";
import { scoreRun, totalsOf } from "../practice/score.js";
import { estimateCost } from "../replay/estimate.js";
import { type ReplayOptions, Run } from "../replay/run.js";
import { workspaceAt } from "../store/workspace.js";
import { type CommonOptions, print, printJson } from "./output.js";
import { PACKAGE_ROOT } from "./package-root.js";
import { openQuestions } from "./questions.js";
import { existingWorkspace } from "./stored.js";

interface Options extends CommonOptions {
  judge: "baseline" | "anthropic";
  seed: string;
  only?: string[];
  yes?: boolean;
  maxUsd?: string;
}

const EXAMPLE = workspaceAt(PACKAGE_ROOT);
const RACES_AT_ONCE = 4;
/** A model may look more often than the rehearsal did, and think for longer. */
const LIMIT_OVER_ESTIMATE = 3;

export async function main(options: Options): Promise<number> {
  if (!/^\d{1,15}$/.test(options.seed))
    throw new InputError({ problem: `--seed must be a whole number, such as 7, and is "${options.seed}"` });
  const seed = Number(options.seed);
  const scenarios = choose(options.only);
  const drill = (judging: ReplayOptions) => playAll(scenarios, seed, judging);
  const { judge, runs, stopped } = await drill(options.judge === "baseline" ? {} : await agreedModels(options, drill));

  const report = { judge, seed, totals: totalsOf(runs), runs, stopped: stopped ?? null };
  if (options.json) printJson(report);
  else print(...describeDrill(report));
  return runs.some(({ failure }) => failure) ? 1 : 0;
}

function choose(only: string[] | undefined): Scenario[] {
  if (!only) return [...SCENARIOS];
  const chosen = only
    .flatMap((names) => names.split(","))
    .flatMap((typed) => {
      const name = typed.trim().toLowerCase();
      const found = scenariosNamed(name);
      if (found.length > 0) return found;
      const known = new Set(SCENARIOS.flatMap((each) => [each.group, familyOf(each.name)]));
      const guess = nearest(name, [...known, ...SCENARIOS.map((each) => each.name)]);
      const remedy = guess ? `Did you mean ${guess}?` : `Use one of ${[...known].join(", ")}.`;
      throw new InputError({ problem: `there is no drill "${typed}"`, remedy });
    });
  return SCENARIOS.filter((scenario) => chosen.includes(scenario));
}

async function playAll(scenarios: Scenario[], seed: number, judging: ReplayOptions) {
  // One tally for all the races, so that the limit on cost and a rejected key stop them all.
  const tally = new Run(judging);
  const { judge, redact, dailyBudget } = tally.setup;
  const inTurn = limiter(RACES_AT_ONCE);
  const show = (text: string) => process.stderr.isTTY && process.stderr.write(`\r\u001b[K${text}`);
  let done = 0;
  const playOne = async (scenario: Scenario) => {
    const played = await play(scenario, {
      seed,
      async setupFor({ url, token }, clock) {
        const environment = { API: url, READ_TOKEN: token };
        const config = await loadConfig(EXAMPLE, { environment, without: ["judge", "delivery"] });
        const setup = openSetup(config, { clock, print });
        return { ...setup, judge, dailyBudget, redact: (text) => redact(setup.redact(text)) };
      },
      onTick: (record) => tally.take(record),
      reasonToStop: () => tally.stopped,
    });
    show(`${judging.onTick ? "Estimating" : "Drilling"}: ${++done} of ${count(scenarios.length, "race")}`);
    return scoreRun(played);
  };
  const runs = await Promise.all(scenarios.map((scenario) => inTurn(() => playOne(scenario)))).finally(() => show(""));
  return { judge: judge.name, runs, stopped: tally.stopped };
}

/** The user's models over the example's manual. It returns only once their cost is agreed. */
async function agreedModels(
  { dir, maxUsd, yes }: Options,
  rehearse: (judging: ReplayOptions) => Promise<unknown>,
): Promise<ReplayOptions> {
  if (maxUsd !== undefined && !(Number(maxUsd) > 0))
    throw new InputError({ problem: `--max-usd must be a number above zero, such as 2.5, and is "${maxUsd}"` });
  const example = await loadConfig(EXAMPLE, { environment: {}, without: ["judge", "sources", "delivery"] });
  const own = await ownModels(dir);
  const judge = { ...example.settings.judge, ...own.judge, provider: "anthropic" as const, read: [] };
  const settings = { ...example.settings, judge };
  if (!judge.api_key) {
    const remedy = "Export it, add it to .env, or use --judge baseline.";
    throw new InputError({ problem: "ANTHROPIC_API_KEY is not set", remedy });
  }
  const slips = checkJudge(settings, dir);
  if (slips.length > 0) throw new InputError(...slips);

  const { manual } = example;
  const prices = { ...PRICES, ...judge.prices };
  const estimate = await estimateCost(rehearse, { manual, cheap: prices[judge.cheap]!, deep: prices[judge.deep]! });
  const mostUsd = Number(maxUsd ?? Math.ceil(estimate.usd * LIMIT_OVER_ESTIMATE));
  process.stderr.write(
    `This will cost about ${formatUsd(estimate.usd)}: ${count(estimate.looks, "look")} by ${judge.cheap} and ${count(estimate.deepLooks, "deep look")} by ${judge.deep}. It stops at ${formatUsd(mostUsd)} (--max-usd); the daily budget does not apply.\n`,
  );
  if (!yes && !(await saysYes()))
    throw new InputError({ problem: "Nothing was spent.", remedy: "Add --yes to agree to the cost." });
  return { mostUsd, redact: own.redact, judge: openJudge({ settings, manual, redact: own.redact }, systemClock) };
}

async function ownModels(dir: string) {
  const workspace = dir === "." ? workspaceAt(dir) : existingWorkspace(dir);
  if (existsSync(workspace.config)) {
    const { settings, redact } = await loadConfig(workspace, { without: ["judge", "sources", "delivery"] });
    return { judge: settings.judge, redact };
  }
  const variables = await Variables.read(workspace.env, process.env);
  const judge = { api_key: variables.get("ANTHROPIC_API_KEY"), base_url: variables.get("ANTHROPIC_BASE_URL") };
  return { judge, redact: createRedactor(variables.secrets) };
}

async function saysYes(): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stdout.isTTY) return false;
  const questions = openQuestions();
  const answer = await questions.ask("Go on? [y/N]").catch(() => "");
  questions.close();
  return /^y(es)?$/i.test(answer);
}
