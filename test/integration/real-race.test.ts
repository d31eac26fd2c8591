import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { calmVerdict, startAnthropic } from "../support/anthropic.js";
import { closing } from "../support/cleanup.js";
import { eventually, startOnshift } from "../support/cli.js";
import { startNodeExporter, startPrometheus } from "../support/real-servers.js";
import { folderWith } from "../support/serve.js";
import { startSlack } from "../support/slack.js";
import { incident, stall } from "../support/world.js";

async function practice(...words) {
  const process = closing(
    startOnshift(words, { cli: fileURLToPath(new URL("../../dist/practice/main.js", import.meta.url)) }),
  );
  return { ...process, url: await eventually(() => /^http.*(?=\n)/.exec(process.output.stdout)?.[0]) };
}

/** Answers from the prompt alone, so that the page shows that the real readings reached it. */
function judgeFromPrompt({ messages }) {
  const shown = (name) =>
    new RegExp(`^${name}(?:\\|o\\d\\|| \\[o\\d\\] = )(\\w[\\w.]*)`, "m").exec(messages[0].content)?.[1];
  const stalled = Number(shown("results.age_s")) > 10 && ["0", "absent"].includes(shown("poller.polls"));
  return stalled ? incident(stall({ severity: "critical" })) : calmVerdict;
}

test("a poller that is really killed, seen through a real Prometheus, is exactly one page", {
  timeout: 240_000,
}, async () => {
  const race = await practice("--port", "0", "--external-poller");
  const poller = await practice("poller", race.url, "--every", "200ms");
  const node = closing(await startNodeExporter());
  const prometheus = closing(await startPrometheus({ scrape: { race: race.url, poller: poller.url, node: node.url } }));
  const [model, slack] = [closing(await startAnthropic({ answer: judgeFromPrompt })), closing(await startSlack())];
  const { dir } = closing(
    folderWith({
      "manual/role.md": "Watch the race's results.",
      "onshift.yaml": `name: races
judge: { api_key: ${model.key}, base_url: "${model.url}" }
cadence: { glance: 500ms, min: 1s, max: 2s }
host: { battery: false, low_disk_mb: 0 }
discover: { type: http, url: "${race.url}/events", pick: "events[?live].{id: id, name: name}" }
sources:
  results:
    type: prometheus
    url: ${prometheus.url}
    signals: { age_s: 'time() - results_generated_timestamp_seconds{event="{{event.id}}"}' }
  poller:
    type: prometheus
    url: ${prometheus.url}
    signals: { polls: 'increase(polls_total{event="{{event.id}}"}[8s])' }
  machine:
    type: prometheus
    url: ${prometheus.url}
    signals: { load: node_load1 }
channels:
  ops: { type: slack, webhook_url: "${slack.url}" }
`,
    }),
  );
  const watch = closing(startOnshift(["run", "--dir", dir]));
  const prompt = () => model.calls.at(-1)?.messages[0].content ?? "";
  await eventually(() =>
    ["poller.polls", "results.age_s", "machine.load"].every((name) =>
      new RegExp(`${name}(\\|o\\d\\|| \\[o\\d\\] = )\\d`).test(prompt()),
    ),
  );
  expect(slack.messages).toEqual([]);

  await poller.kill("SIGKILL");
  await eventually(() => slack.messages.length > 0);
  const calls = model.calls.length;
  await eventually(() => model.calls.length > calls + 4);
  // A stop sends whatever was being held back for a storm.
  expect((await watch.kill("SIGTERM")).code).toBe(0);

  expect(slack.messages).toHaveLength(1);
  const [, age] = /^Spring 10k: Results are frozen \(results\.age_s ([\d.]+), poller\.polls absent\)$/.exec(
    slack.messages[0].text,
  );
  expect(Number(age)).toBeGreaterThan(10);
  expect([...model.violations, ...slack.violations]).toEqual([]);
});
