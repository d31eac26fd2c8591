import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { calmVerdict, startAnthropic } from "../support/anthropic.js";
import { closing } from "../support/cleanup.js";
import { onshift } from "../support/cli.js";
import { folderWith } from "../support/serve.js";

const SECRETS = { MAIL_PASSWORD: "plumtree!walrus:quince", SIGNING_KEY: "marmot  gherkin\tsextant" };
const PIECES = /plumtree|walrus|quince|marmot|gherkin|sextant/;

test("a logged secret with no telling shape reaches neither the disk nor the model, whole or in pieces", async () => {
  const now = new Date().toISOString();
  const lines = Object.values(SECRETS).map(
    (secret, index) => `${now} ${["ERROR", "WARN"][index]} login as ${secret} failed\n`,
  );
  const logs = closing(folderWith({ "app.log": lines.join("") }));
  const search = (query) => ({ type: "tool_use", name: "query_source", input: { source: "app", query } });
  const model = closing(
    await startAnthropic({
      answer(request, index) {
        if (index === 0) return { ...calmVerdict, needs_deep_look: true };
        return index === 1 ? { reply: { content: [search("login"), search("as plum")] } } : calmVerdict;
      },
    }),
  );
  const variables = { ...SECRETS, ANTHROPIC_API_KEY: model.key, ANTHROPIC_BASE_URL: model.url };
  const { dir } = closing(
    folderWith({
      ".env": Object.entries(variables)
        .map(([name, value]) => `${name}='${value}'\n`)
        .join(""),
      "manual/role.md": "Watch the mailer.",
      "onshift.yaml": `name: mail
sources:
  app: { type: logs, files: ${logs.dir}/app.log }
  log_file: { type: file, path: ${logs.dir}/app.log, origin: size }
channels: { out: { type: console } }
`,
    }),
  );

  const { code, stdout, stderr } = await onshift(["tick", "--dir", dir]);

  expect(code).toBe(0);
  const stored = readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.name !== ".env")
    .map(({ parentPath, name }) => (name.endsWith(".gz") ? gunzipSync : String)(readFileSync(join(parentPath, name))))
    .join("\n");
  const sent = JSON.stringify(model.calls);
  for (const text of [stored, sent]) expect(text).toContain("login as [redacted] failed");
  expect(sent).toContain("2 of the last 2 lines match");
  expect(sent).toContain("0 of the last 2 lines match");
  expect(stored + sent + stdout + stderr).not.toMatch(PIECES);
});
