import { z } from "zod";
import { amount, identifier, listOf, parsedText, positiveDuration } from "../core/schema.js";
import { mcpServerSettings } from "../io/mcp.js";
import { parsePattern } from "./pattern.js";

const patterns = listOf(parsedText(parsePattern)).default([]);

export const permissionSettings = z.strictObject({
  allow: patterns.describe("Tools, MCP tools and commands that may be used."),
  deny: patterns.describe("What may not, whatever allows it."),
  approve: patterns.describe("Commands that a run may ask you to approve."),
});

export const dutySettings = z.strictObject({
  daily_budget_usd: amount
    .pipe(z.number().positive("must be more than zero"))
    .default(10)
    .describe("For duties and chat together. The watch has its own."),
  roles: z.record(z.string(), permissionSettings).default({}).describe("Permissions that duties can share."),
  blocklist: patterns.describe("Denied to every duty, beside the built-in list."),
  mcp: z
    .record(identifier, mcpServerSettings)
    .default({})
    .describe("MCP servers. A duty still has to allow their tools."),
  approval_expires: positiveDuration.prefault("12h").describe("How long an approval can be given."),
});

export type DutySettings = z.output<typeof dutySettings>;
