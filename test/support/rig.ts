import { existsSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { stringify } from "yaml";
import { calmVerdict, startAnthropic } from "./anthropic.js";
import { startOnshift } from "./cli.js";
import { folderWith, serve } from "./serve.js";
import { startSlack } from "./slack.js";

/**
 * A workspace for the built command, on a quick cadence, with two sources, a model and Slack on loopback. Both sources
 * serve `values`, unless `source.interfere` answers first. `configure` rewrites onshift.yaml with more settings.
 */
export async function startRig({ values = { level: 0 } as Record<string, number>, settings = {} } = {}) {
  const source = { interfere: undefined as any };
  const [server, model, slack] = await Promise.all([
    serve(async (request) => (await source.interfere?.(request)) ?? { body: values }),
    startAnthropic(),
    startSlack(),
  ]);
  const folder = folderWith({ "manual/role.md": "# Role\n\nWatch the shop.\n" });
  const signals = Object.fromEntries(Object.keys(values).map((name) => [name, name]));
  const http = (path) => ({ type: "http", url: `${server.url}/${path}`, timeout: "2m", signals });
  const processes = new Set<ReturnType<typeof startOnshift>>();
  const read = (path) => readFileSync(join(folder.dir, path), "utf8");
  const rig = {
    ...folder,
    source,
    model,
    slack,
    configure(more = {}) {
      const base = {
        name: "shop",
        judge: { base_url: model.url, daily_budget_usd: 100_000 },
        cadence: { glance: "100ms", min: "100ms", max: "200ms" },
        sources: { front: http("front"), back: http("back") },
        channels: { ops: { type: "slack", webhook_url: "${SLACK_WEBHOOK_URL}" } },
        host: { battery: false, low_disk_mb: 0 },
      };
      rig.save("onshift.yaml", stringify({ ...base, ...settings, ...more }));
    },
    setVariables(more = {}) {
      const variables = { ANTHROPIC_API_KEY: model.key, SLACK_WEBHOOK_URL: slack.url, ...more };
      rig.save(
        ".env",
        Object.entries(variables)
          .map(([name, value]) => `${name}=${value}\n`)
          .join(""),
      );
    },
    /** By rename, so that a running watch never reads half a file. */
    save(path, content) {
      folder.write(join(dirname(path), ".saving"), content);
      renameSync(join(folder.dir, dirname(path), ".saving"), join(folder.dir, path));
    },
    start(args = ["run"], options = {}) {
      const started = startOnshift([...args, "--dir", folder.dir], options);
      processes.add(started);
      void started.exited.then(() => processes.delete(started));
      const lines = () =>
        started.output.stderr
          .split("\n")
          .slice(0, -1)
          .filter((line) => line.startsWith("{"))
          .map((line) => JSON.parse(line));
      return { ...started, lines, ticks: () => lines().filter(({ type }) => type === "tick") };
    },
    state: () =>
      existsSync(join(folder.dir, ".onshift/state.json")) ? JSON.parse(read(".onshift/state.json")) : undefined,
    findingsLog: () =>
      readdirSync(join(folder.dir, "findings"))
        .sort()
        .map((name) => read(`findings/${name}`))
        .join(""),
    async close() {
      await Promise.all([...processes].map((each) => each.close()));
      await Promise.all([server, model, slack].map((each) => each.close()));
      folder.close();
    },
  };
  rig.configure();
  rig.setVariables();
  return rig;
}

/** An alert that passes the gate, on the signal `name` of both sources. */
export function alertOn(name, key, title = key) {
  const judgment = { current: true, material: true, reraise: false, covered_by: null, severity: "critical" };
  return {
    key,
    title,
    reasoning: "Both sides agree.",
    suggested_fix: "Look.",
    signals: [`front.${name}`, `back.${name}`],
    ...judgment,
  };
}

export const verdictWith = (alerts) => ({
  ...calmVerdict,
  assessment: alerts.length > 0 ? "incident" : "calm",
  alerts,
});
