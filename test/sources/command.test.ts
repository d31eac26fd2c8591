import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { parse } from "yaml";
import { closing } from "../support/cleanup.js";
import { discover, mistakesIn, openSource } from "../support/open-source.js";
import { folderWith } from "../support/serve.js";

const open = (command, settings = {}, options = {}) =>
  openSource({ type: "command", command, format: "text", signals: { a: "@" }, timeout: "60s", ...settings }, options);

test("an event field is one argument, which no shell reads", async () => {
  const source = open("printf '%s|' {{ event.id }} 'two words'");
  expect(await source.read("a b; $HOME")).toEqual({ a: "a b; $HOME|two words|" });
  await expect(source.read("--help")).rejects.toThrow("read as an option");
});

test("a pipeline is a mistake in the config", () => {
  expect(mistakesIn({ type: "command", command: "ps | wc -l", signals: {} })).toContain("no shell runs this");
});

test("a command gets its own variables and none of the watch's", async () => {
  vi.stubEnv("WATCH_SECRET", "hidden");
  onTestFinished(() => vi.unstubAllEnvs());
  expect(await open(["sh", "-c", "echo $GIVEN$WATCH_SECRET"], { env: { GIVEN: 1 } }).read()).toEqual({ a: "1" });
});

test("no output is absent, and lines can be events", async () => {
  expect(await open("true", { format: "json" }).read()).toEqual({ a: null });
  const events = await discover({ type: "command", command: ["printf", "a\\r\\n\\nb\\n"], format: "lines" });
  expect(events.map(({ id }) => id)).toEqual(["a", "b"]);
});

test.each([
  [["sh", "-c", "echo 1; echo no context >&2; exit 2"], {}, "exited with 2: no context"],
  ["no-such-program", {}, "it was not found"],
  ["true", { cwd: "no-such-folder" }, "no-such-folder does not exist"],
  ["yes", {}, "limit of 16 MB"],
  ["echo fine", { format: "json" }, "not JSON"],
])("%j fails and says why", async (command, settings, why) => {
  await expect(open(command, settings).read()).rejects.toThrow(why);
});

test("giving up ends the command and what it started", async () => {
  const { dir } = closing(folderWith());
  const { source, call } = open(["sh", "-c", "sleep 120 & echo $! > pid; wait"], {}, { root: dir });
  const deadline = new AbortController();
  const reading = call((context) => source.read({ ...context, signal: deadline.signal }));
  const pid = await vi.waitFor(() => Number(/^(\d+)\n/.exec(readFileSync(join(dir, "pid"), "utf8"))[1]), 30_000);
  deadline.abort(new Error("too slow"));
  await expect(reading).rejects.toThrow("too slow");
  await vi.waitFor(() => expect(() => process.kill(pid, 0)).toThrow("ESRCH"), 30_000);
});

function pod(name, phase, containers) {
  const ready = containers?.every((container) => container.ready);
  const conditions = containers
    ? [
        { type: "Ready", status: ready ? "True" : "False" },
        { type: "PodScheduled", status: "True" },
      ]
    : [{ type: "PodScheduled", status: "False", reason: "Unschedulable" }];
  const status = { phase, conditions, qosClass: "Burstable", containerStatuses: containers };
  return { apiVersion: "v1", kind: "Pod", metadata: { name, namespace: "shop" }, spec: {}, status };
}

async function kubectlRecipe(items) {
  const manual = readFileSync(new URL("../../docs/sources.md", import.meta.url), "utf8");
  const { cluster } = parse(/### kubectl[^]*?```yaml\n([^]*?)```/.exec(manual)[1]).sources;
  const list = JSON.stringify({ apiVersion: "v1", kind: "List", items, metadata: { resourceVersion: "" } });
  const { dir } = closing(folderWith({ kubectl: "#!/bin/sh\nexec /bin/cat pods.json", "pods.json": list }));
  chmodSync(join(dir, "kubectl"), 0o755);
  return openSource({ ...cluster, env: { PATH: dir } }, { root: dir }).read();
}

test("the manual's kubectl recipe reads running, crashing, unscheduled and finished pods", async () => {
  const running = {
    name: "app",
    ready: true,
    restartCount: 1,
    state: { running: { startedAt: "2027-01-01T10:00:00Z" } },
  };
  const crashing = { name: "proxy", ready: false, restartCount: 7, state: { waiting: { reason: "CrashLoopBackOff" } } };
  const finished = {
    name: "job",
    ready: false,
    restartCount: 0,
    state: { terminated: { exitCode: 0, reason: "Completed" } },
  };
  const items = [
    pod("web-1", "Running", [running]),
    pod("web-2", "Running", [running, crashing]),
    pod("web-3", "Pending"),
    pod("backup-1", "Succeeded", [finished]),
  ];
  const rows = [
    ["web-2", { phase: "Running", reason: "CrashLoopBackOff" }],
    ["web-3", { phase: "Pending", reason: null }],
  ];
  expect(await kubectlRecipe(items)).toEqual({ ready: 1, restarts: 9, unready: { rows } });
  expect(await kubectlRecipe([])).toEqual({ ready: 0, restarts: 0, unready: { rows: [] } });
});
