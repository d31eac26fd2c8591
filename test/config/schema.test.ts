import { existsSync, readdirSync, readFileSync } from "node:fs";
import { Ajv } from "@modelcontextprotocol/server/validators/ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { configJsonSchema } from "../../src/config/json-schema.js";

const read = (path) => readFileSync(path, "utf8");
const validate = new Ajv({ strict: false }).compile(JSON.parse(read("onshift.schema.json")));
const templates = readdirSync("templates")
  .map((name) => `templates/${name}/onshift.yaml`)
  .filter(existsSync);

test("onshift.schema.json is current (npm run schema writes it)", () => {
  expect(read("onshift.schema.json") === configJsonSchema()).toBe(true);
});

test.each(["onshift.yaml", ...templates])("%s fits the schema", (path) => {
  validate(parse(read(path)));
  expect(validate.errors).toBeNull();
});

test("a variable may stand for a number, a choice, a flag or a pattern", () => {
  const sql = { url: "${U}", user: "${U}", password: "${P}", table: "${TABLE}" };
  const judge = { provider: "${JUDGE:-baseline}", daily_budget_usd: "${BUDGET}" };
  validate({ name: "a", judge, sources: { s: { type: "betterstack", sql, optional: "${OPTIONAL}" } } });
  expect(validate.errors).toBeNull();
});

test.each([
  { cadense: {} },
  { judge: { provider: "nobody" } },
  { judge: { daily_budget_usd: "plenty" } },
  { sources: { s: { type: "http" } } },
  { sources: { s: { type: "host", url: "http://localhost" } } },
])("an editor is told of %j", (settings) => {
  expect(validate({ name: "a", ...settings })).toBe(false);
});
