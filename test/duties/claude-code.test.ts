import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { closing } from "../support/cleanup.js";
import { folderWith } from "../support/serve.js";
import { startStreamingModel } from "../support/streaming-model.js";
import { dutyWorkspace } from "../support/templates.js";

const SECRET = "plain-words-from-the-env-file";

/** Runs a duty with a script in the place of `claude`. It can `post` to the bridge, and `finish` with a result. */
async function runWith(script, { front = "", turns = ["Hello."] }: any = {}) {
  const claude = `#!${process.execPath}
const post = (path, body) => fetch(process.env.ANTHROPIC_BASE_URL + path, { method: "POST", body: JSON.stringify(body) });
const finish = (result) => console.log(JSON.stringify({ type: "result", subtype: "success", result }));
(async () => { ${script} })();`;
  const bin = closing(folderWith({ claude }));
  chmodSync(join(bin.dir, "claude"), 0o755);
  const model = closing(await startStreamingModel(turns));
  const duty = `---\nrunner: claude-code\nmodel: claude-sonnet-5-6\npermissions: { allow: [tracker__*] }\n${front}\n---\nLook.`;
  const files = { "ops/duties/job.md": duty };
  const record = await dutyWorkspace({ model, path: bin.dir, files, variables: { SHOP_TOKEN: SECRET } }).run("job");
  return { ...record, calls: model.calls };
}

test("the hook denies built-in tools, servers without the opt-in, and what it cannot read", async () => {
  const { output } = await runWith(`
    const decisions = [];
    for (const tool_name of ["mcp__onshift__fail", "Bash", "Skill", "mcp__tracker__list", undefined])
      decisions.push((await (await post("/hook", { tool_name, tool_input: {} })).json()).hookSpecificOutput.permissionDecision);
    finish(decisions.join(" "));`);
  expect(output).toBe("allow deny deny deny deny");
});

test("claude never holds the key, and is charged for its calls even if it dies", async () => {
  const record = await runWith(`
    await post("/v1/messages", { model: "claude-sonnet-5-6", messages: [] });
    console.error(process.env.ANTHROPIC_API_KEY);
    process.exit(3);`);
  expect(record).toMatchObject({ status: "failed", error: "claude exited with 3: added-by-onshift" });
  expect(record.spend).toMatchObject({ calls: 1, input: 10_000, output: 1000, usd: 0.03 });
});

test("success without an answer is a failure", async () => {
  expect(await runWith('finish("")')).toMatchObject({ status: "failed", error: "Claude Code ended without an answer" });
});

test("a secret in what a server answered does not reach the model", async () => {
  const said = `it is ${SECRET}`;
  const content = [said, [{ type: "text", text: said }]].map((each) => ({ type: "tool_result", content: each }));
  const request = { model: "claude-sonnet-5-6", messages: [{ role: "user", content }] };
  const { calls } = await runWith(`await post("/v1/messages", ${JSON.stringify(request)}); finish("Done.");`);
  expect(JSON.stringify(calls).match(/it is /g)).toHaveLength(2);
  expect(JSON.stringify(calls)).not.toContain(SECRET);
});

test.each([
  ["budget_usd: 0.05", "budget", 2],
  ["max_turns: 2", "turns", 3],
])("with %s, a claude that would go on for ever is stopped", async (front, what, made) => {
  const script = 'for (;;) await post("/v1/messages", { model: "claude-sonnet-5-6", messages: [] });';
  const { status, error, calls } = await runWith(script, { front, turns: [["tracker__list", {}]] });
  expect([status, error, calls.length]).toEqual(["failed", `it ran out of ${what} before it had finished`, made]);
});
