import { readFileSync } from "node:fs";
import { parse, stringify } from "yaml";
import { startAnthropic } from "./anthropic.js";
import { closing } from "./cleanup.js";
import { onshift } from "./cli.js";
import { folderWith } from "./serve.js";
import { startSlack } from "./slack.js";

/** A shipped template, and the `duties` settings that its opening comment asks for. */
export function shippedTemplate(id) {
  const text = readFileSync(new URL(`../../templates/duties/${id}.md`, import.meta.url), "utf8");
  return { text, duties: parse(/^# duties:\n(#.*\n)+/m.exec(text)[0].replace(/^# /gm, "")).duties };
}

/**
 * A workspace with one duty, run through the built command. Each step of `run` is a turn of the model: text, a tool
 * call as `[name, input]`, or a function of the last tool result that gives one.
 */
export async function dutyTrial(id, text, { duties, env = "", channels = {} }) {
  const [model, slack] = [closing(await startAnthropic()), closing(await startSlack())];
  const config = {
    name: "Shop",
    judge: { api_key: model.key, base_url: model.url },
    sources: {
      front: { type: "http", url: model.url },
      back: { type: "http", url: slack.url.replace(/\/services.*/, "") },
    },
    channels: { ops: { type: "slack", webhook_url: slack.url }, ...channels },
    duties,
  };
  const folder = closing(folderWith({ "onshift.yaml": stringify(config), ".env": env, [`duties/${id}.md`]: text }));
  const cli = (...args) => onshift(["--dir", folder.dir, "duty", ...args]);
  async function run(...steps) {
    const results = [];
    model.answer = ({ messages }) => {
      if (messages.length > 1) results.push(messages.at(-1).content[0].content);
      const next = steps.shift() ?? "The script has run out.";
      const step = typeof next === "function" ? next(results.at(-1)) : next;
      const block =
        typeof step === "string"
          ? { type: "text", text: step }
          : { type: "tool_use", name: step[0], input: step[1] ?? {} };
      return { reply: { content: [block] } };
    };
    const { stdout, stderr } = await cli("run", id, "--json");
    if (!stdout.includes('"status"')) throw new Error(stdout + stderr);
    return { ...JSON.parse(stdout), results };
  }
  return { ...folder, model, slack, cli, run };
}
