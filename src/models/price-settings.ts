import { z } from "zod";
import { amount } from "../core/schema.js";

const perMillion = amount.pipe(z.number().min(0));

/** US dollars per million tokens. Cache prices that are left out follow the usual multiples of `input`. */
export const price = z.strictObject({
  input: perMillion,
  output: perMillion,
  cache_write_5m: perMillion.optional(),
  cache_write_1h: perMillion.optional(),
  cache_read: perMillion.optional(),
  long_prompt: z
    .strictObject({ above_tokens: amount, times: amount })
    .optional()
    .describe("A multiple of every price, for prompts above a size."),
});

export type Price = z.output<typeof price>;
