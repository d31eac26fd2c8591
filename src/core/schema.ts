import { z } from "zod";
import { parseDuration } from "./duration.js";
import { describeError } from "./errors.js";
import { parseExpression } from "./expression.js";
import { isTimeZone } from "./time.js";

/** Text that `parse` turns into something else. What it throws becomes the message at that line. */
export function parsedText<T>(parse: (text: string) => T) {
  return z.union([z.string(), z.number()]).transform((typed, context) => {
    try {
      return parse(String(typed));
    } catch (error) {
      context.addIssue({ code: "custom", message: describeError(error) });
      return z.NEVER;
    }
  });
}

/** In milliseconds. Give it a default with `.prefault("30s")`. */
export const duration = parsedText((text) => {
  const ms = parseDuration(text);
  if (ms === undefined) throw new Error(`"${text}" is not a duration. Give it a unit, as in 30s, 5m or 1h30m`);
  return ms;
});

export const positiveDuration = duration.refine((ms) => ms > 0, "must be longer than zero");

export const expression = parsedText(parseExpression);

/** YAML reads `2027` as a number, where the user meant text. */
export const text = parsedText(String);

export const flag = z.union([z.boolean(), z.stringbool()], { error: "must be true or false" });

/** A number, which may have come from a variable as text. */
export const amount = z.coerce.number({ error: "must be a number, such as 10 or 2.5" });

const PORT = "must be a whole number from 1 to 65535";

export const port = amount.int(PORT).min(1, PORT).max(65535, PORT);

/** No message here repeats the value: a URL can be a secret. */
export const httpUrl = z
  .string()
  .trim()
  .refine(
    (url) => /^https?:\/\//i.test(url) && URL.canParse(url),
    "must be a URL that starts with http:// or https://",
  );

export const timeZone = z.string().refine(isTimeZone, "is not a time zone. Use a name such as Europe/London or UTC");

/** The name of a source or signal, which expressions must be able to spell. */
export const identifier = z
  .string()
  .regex(/^[a-z][a-z\d_]*$/i, "must start with a letter and hold only letters, digits and underscores");

/** A list, or one item without the brackets. */
export function listOf<T extends z.ZodType>(item: T) {
  return z.union([z.array(item), item]).transform((given) => (Array.isArray(given) ? given : [given]) as z.output<T>[]);
}

/** A mapping, or text that stands for its main field: `pick: a.b` written as `a.b`. */
export function orShorthand<T extends z.ZodType<unknown, Record<string, unknown>>>(field: string, mapping: T) {
  const expanded = z.string().transform((typed): Record<string, unknown> => ({ [field]: typed }));
  return z.union([expanded.pipe(mapping), mapping]) as unknown as z.ZodType<z.output<T>, string | z.input<T>>;
}
