import { MINUTE } from "../core/duration.js";
import { Failure } from "../core/errors.js";
import type { Redact } from "../core/redact.js";
import type { Verdict } from "../core/verdict.js";
import { type Ask, metered } from "../models/budget.js";
import { finalText, type ModelApi, type ModelReply, type ModelRequest } from "../models/model.js";
import type { Price } from "../models/prices.js";
import { followUp, runToolLoop } from "../models/tool-loop.js";
import { readVerdict, VERDICT_FORMAT } from "./contract.js";
import { DEEP_LOOK } from "./instructions.js";
import type { Judge, Pass, Situation } from "./judge.js";
import type { Manual } from "./manual.js";
import { renderBriefing, renderSecondOpinion, renderSituation } from "./prompt.js";

type Effort = NonNullable<ModelRequest["output_config"]>["effort"];

export interface ModelJudgeParts {
  api: ModelApi;
  cheap: string;
  deep: string;
  effort?: Effort;
  prices: Record<string, Price>;
  manual: Manual;
  /** The longest gap between two ticks, which decides how the briefing is cached. */
  longestGap: number;
  redact: Redact;
}

/** Thinking counts against these, so they are several times the length of a verdict. */
const MAX_TOKENS = { cheap: 8000, deep: 12_000 };
const DEEP_TURNS = 6;

export function modelJudge(parts: ModelJudgeParts): Judge {
  const { api, cheap, deep, effort, prices, redact } = parts;
  const briefing = renderBriefing(parts.manual);
  return {
    name: cheap,
    check: (signal) => Promise.all([...new Set([cheap, deep])].map((model) => api.check(model, signal))),

    async assess(situation, pass) {
      const ask = metered(api, prices, pass.account);
      const request = cheapRequest(parts, situation, briefing);
      return verdictFrom(ask, request, await ask(request, pass.signal), pass);
    },

    async investigate(situation, first, pass) {
      const ask = metered(api, prices, pass.account);
      // No format on these turns: held to the verdict's schema, a model may answer at once instead of using a tool.
      const opening: ModelRequest = {
        model: deep,
        max_tokens: MAX_TOKENS.deep,
        system: [{ type: "text", text: `${briefing}\n\n${DEEP_LOOK}`, cache_control: { type: "ephemeral" } }],
        messages: [{ role: "user", content: renderSecondOpinion(situation, first) }],
        ...(effort && { output_config: { effort } }),
      };
      const { reply, request } = await runToolLoop({ ...pass, ask, request: opening, maxTurns: DEEP_TURNS, redact });
      return verdictFrom(ask, request, reply, pass);
    },
  };
}

/** Exactly what the cheap pass sends. */
export function cheapRequest(
  { cheap, effort, manual, longestGap }: Pick<ModelJudgeParts, "cheap" | "effort" | "manual" | "longestGap">,
  situation: Situation,
  briefing = renderBriefing(manual),
): ModelRequest {
  return {
    model: cheap,
    max_tokens: MAX_TOKENS.cheap,
    system: [{ type: "text", text: briefing, ...cacheFor(longestGap) }],
    messages: [{ role: "user", content: renderSituation(situation) }],
    output_config: { format: VERDICT_FORMAT, ...(effort && { effort }) },
  };
}

/** An entry must outlive the gap between ticks. Past an hour none can, and a marker would only double the price. */
function cacheFor(gap: number) {
  if (gap > 55 * MINUTE) return {};
  return { cache_control: { type: "ephemeral", ttl: gap <= 4 * MINUTE ? "5m" : "1h" } } as const;
}

/** A faulty answer gets one repair. If that fails, a verdict whose only fault is its citations still stands. */
async function verdictFrom(ask: Ask, request: ModelRequest, reply: ModelReply, pass: Pass): Promise<Verdict> {
  const first = readVerdict(finalText(reply), pass.resolveName);
  if (first.verdict && !first.fault) return first.verdict;
  const repair: ModelRequest = {
    ...followUp(request, reply, `That answer cannot be used: ${first.fault}. Send the whole verdict again, corrected.`),
    output_config: { ...request.output_config, format: VERDICT_FORMAT },
    ...(request.tools && { tool_choice: { type: "none" } }),
  };
  try {
    const second = readVerdict(finalText(await ask(repair, pass.signal)), pass.resolveName);
    if (!second.verdict) throw new Failure(`the verdict was malformed twice: ${second.fault}`);
    return second.verdict;
  } catch (error) {
    if (first.verdict) return first.verdict;
    throw error;
  }
}
