import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFailed, onTestFinished } from "vitest";
import { closing } from "./cleanup.js";
import { eventually } from "./cli.js";
import { dutyFile, says } from "./duty-desk.js";
import { alertOn, startRig, verdictWith } from "./rig.js";
import { OPERATOR, shown, startSlackApp } from "./slack-app.js";

const SKIPPING = { NODE_OPTIONS: `--import=${new URL("./skipping-clock.mjs", import.meta.url).href}` };

/**
 * The built `run` and `serve`, with a Slack app. The judge raises `alerts`. Every other use of the model is answered
 * by `script[purpose]` and kept in `asked`.
 */
export async function startSlackRig({
  channels = (app): any => ({ ops: app.listening() }),
  duties = {},
  settings = {},
} = {}) {
  const app = closing(await startSlackApp());
  const values = { level: 1 };
  const rig = closing(
    await startRig({ values, settings: { channels: channels(app), duties: { unconfined: true }, ...settings } }),
  );
  onTestFinished(() => expect([...app.violations, ...rig.model.violations]).toEqual([]));
  for (const [id, front] of Object.entries(duties)) rig.write(`duties/${id}.md`, dutyFile(front));
  const script: any = {
    alerts: [alertOn("level", "gap", "The counts differ")],
    draft: () => ({ cause: "duplicate entry", reraise_if: "it passes 5", reraise_when: "front.level > 5" }),
    route: () => ({ duty: null }),
    ask: () => says("The level is 1."),
    duty: () => says("Done."),
  };
  const asked = [];
  rig.model.answer = (request) => {
    const fields = request.output_config?.format?.schema.properties ?? {};
    if (fields.alerts || JSON.stringify(request.system).includes("This is a deep look"))
      return verdictWith(script.alerts);
    const purpose = fields.cause
      ? "draft"
      : fields.duty
        ? "route"
        : request.tools?.some(({ name }) => name === "offer_fact")
          ? "ask"
          : "duty";
    asked.push({ purpose, request });
    return script[purpose](request);
  };
  const message = (words, from = 0) =>
    eventually(() => app.messages.slice(from).find((each) => shown(each).includes(words)), `"${words}"`, 30_000).catch(
      (error) => {
        throw new Error(`${error.message} in:\n${app.messages.map(shown).join("\n--\n")}`);
      },
    );
  return {
    ...rig,
    app,
    values,
    script,
    asked,
    message,
    read: (path) => (existsSync(join(rig.dir, path)) ? readFileSync(join(rig.dir, path), "utf8") : undefined),
    acknowledgements: () =>
      existsSync(join(rig.dir, "acknowledgements")) ? readdirSync(join(rig.dir, "acknowledgements")) : [],
    watch() {
      const watch = rig.start(["run"], { env: SKIPPING });
      onTestFailed(() => console.error(watch.output.stderr.slice(-2000)));
      /** Lets `ms` pass for the watch, and waits until it has judged a few times since. */
      async function pass(ms = 0) {
        watch.child.stdin.write(`${ms}\n`);
        const before = watch.ticks().length;
        await eventually(() => watch.ticks().length >= before + 4);
      }
      return { ...watch, pass };
    },
    async serve() {
      const serve = rig.start(["serve"]);
      await eventually(() => serve.output.stderr.includes("serving"));
      return serve;
    },
    /** Writes, and returns the next message that holds `words`. */
    async say(typed, under, words, user = OPERATOR) {
      const from = app.messages.length;
      await app.write(user, typed, under);
      return message(words, from);
    },
  };
}

/** A rig whose first page has arrived. */
export async function paged(options = {}) {
  const rig = await startSlackRig(options);
  const watch = rig.watch();
  const [page] = await Promise.all([rig.message("The counts differ"), rig.serve()]);
  const pages = () => rig.app.messages.filter((each) => /^(🔴|🟠)/u.test(shown(each)));
  return { ...rig, watch, page, pages };
}
