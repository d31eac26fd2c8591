import { z } from "zod";
import { amount, httpUrl, listOf } from "../core/schema.js";
import { price } from "../models/price-settings.js";

export const judgeSettings = z.strictObject({
  provider: z.enum(["anthropic", "baseline"]).default("anthropic").describe("baseline is statistics, with no model."),
  api_key: z.string().optional().describe("Default: the variable ANTHROPIC_API_KEY."),
  base_url: httpUrl.optional().describe("Default: the variable ANTHROPIC_BASE_URL, or https://api.anthropic.com."),
  cheap: z.string().default("claude-haiku-5-5").describe("The model that judges every tick."),
  deep: z.string().default("claude-sonnet-5-6").describe("The model that takes deep looks."),
  effort: z.enum(["low", "medium", "high", "xhigh", "max"]).optional().describe("How hard the models think."),
  daily_budget_usd: amount.pipe(z.number().positive("must be more than zero")).default(10),
  prices: z.record(z.string(), price).default({}).describe("Dollars per million tokens, by model id."),
  read: listOf(z.string()).default([]).describe("Folders that a deep look may read."),
});
