import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { parse, stringify } from "yaml";
import { startAnthropic } from "./anthropic.js";
import { closing } from "./cleanup.js";
import { onshift } from "./cli.js";
import { folderWith } from "./serve.js";

/** The settings that a template's opening comment asks for, so that tests run what it tells users to paste. */
export function settingsAskedBy(id) {
  const template = readFileSync(new URL(`../../templates/duties/${id}.md`, import.meta.url), "utf8");
  return parse(template.match(/(?<=^# {3}).*/gm).join("\n"));
}

/** A workspace in `ops/` of a new folder, with a home of its own. `files` are relative to that folder. */
export function dutyWorkspace({ model, settings = {}, files = {}, variables = {}, path = "" }) {
  const config = {
    name: "shop",
    channels: { out: { type: "console" } },
    ...settings,
    // So that the tests pass with a sandbox or without one.
    duties: { unconfined: true, ...settings.duties },
    sources: {
      disk: { type: "file", path: "disk.json", signals: { used: "used" } },
      site: { type: "http", url: model.url },
      ...settings.sources,
    },
    judge: { api_key: "${ANTHROPIC_API_KEY}", base_url: model.url },
  };
  const secrets = Object.entries({ ANTHROPIC_API_KEY: model.key, ...variables });
  const folder = closing(
    folderWith({
      "ops/onshift.yaml": stringify(config),
      "ops/.env": secrets.map(([name, value]) => `${name}=${value}\n`).join(""),
      "ops/disk.json": '{"used": 93}',
      "ops/manual/10-role.md": "Watch the shop.",
      "home/.keep": "",
      ...files,
    }),
  );
  const dir = join(folder.dir, "ops");
  const env = { HOME: join(folder.dir, "home"), PATH: [path, process.env.PATH].filter(Boolean).join(":") };
  const cli = (...args) => onshift(["--dir", dir, ...args], { env });
  async function run(id) {
    const { stdout, stderr } = await cli("duty", "run", id);
    const record = JSON.parse((await cli("duty", "logs", id, "--json")).stdout || "null");
    expect(record, stderr).not.toBeNull();
    return { ...record, printed: stdout + stderr };
  }
  const add = async (id) => expect(await cli("duty", "add", id)).toMatchObject({ code: 0 });
  return { ...folder, add, root: folder.dir, dir, cli, run };
}

/** Each of `turns` is the last answer, or a list of `[tool, input]`. `results()` is what the tools last answered. */
export async function scriptedModel(turns) {
  const blocks = (turn) =>
    typeof turn === "string"
      ? [{ type: "text", text: turn }]
      : turn.map(([name, input]) => ({ type: "tool_use", name, input }));
  const model = closing(
    await startAnthropic({ answer: (_request, index) => ({ reply: { content: blocks(turns[index]) } }) }),
  );
  return Object.assign(model, {
    offered: () => model.calls[0].tools.map(({ name }) => name).sort(),
    results: (call) => model.calls[call].messages.at(-1).content.map(({ content }) => content),
  });
}

export function git(folder, ...words) {
  const identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"];
  return execFileSync("git", ["-C", folder, ...identity, ...words], { encoding: "utf8", stdio: "pipe" }).trim();
}

export function commitAll(folder, message) {
  git(folder, "init");
  git(folder, "add", ".");
  git(folder, "commit", "-m", message);
}
