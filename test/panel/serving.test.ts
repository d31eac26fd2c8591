import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { closing } from "../support/cleanup.js";
import { CLI, eventually, onshift } from "../support/cli.js";
import { freePort } from "../support/panel.js";
import { startRig } from "../support/rig.js";
import { serve } from "../support/serve.js";

const linkIn = (text) => /http:\S+token=\S+/.exec(text)?.[0];
const statusOf = async (link) => (await fetch(link, { redirect: "manual" })).status;

test("serve prints a link, which is in no log and is still good after a restart", async () => {
  const rig = closing(await startRig({ settings: { panel: { port: await freePort() } } }));
  const first = rig.start(["serve"]);
  const link = await eventually(() => linkIn(first.output.stdout));
  expect(await statusOf(link)).toBe(303);
  const { code, stderr } = await first.kill("SIGTERM");
  expect(code).toBe(0);
  expect(stderr).not.toContain(link.split("=")[1]);

  const second = rig.start(["serve"]);
  await eventually(() => second.output.stdout.includes("onshift panel"));
  expect(await statusOf(link)).toBe(303);
  const fresh = linkIn((await onshift(["panel", "--revoke", "--dir", rig.dir])).stdout);
  expect([await statusOf(link), await statusOf(fresh)]).toEqual([401, 303]);
});

test("output that goes to a file, where a duty could read it, gets no token", async () => {
  const rig = closing(await startRig({ settings: { panel: { port: await freePort() } } }));
  const log = join(rig.dir, "serve.log");
  const file = openSync(log, "w");
  const child = spawn(process.execPath, [CLI, "serve", "--dir", rig.dir], { stdio: ["ignore", file, file] });
  closeSync(file);
  await eventually(() => readFileSync(log, "utf8").includes("onshift panel")).finally(() => child.kill());
  await once(child, "close");
  expect(readFileSync(log, "utf8")).not.toContain("token=");
});

test("a duty cannot ask for a link", async () => {
  const rig = closing(await startRig());
  rig.write("duties/nosy.md", "---\ncommand: onshift panel\ndeliver: false\n---\n");
  const { stdout, stderr } = await onshift(["duty", "run", "nosy", "--dir", rig.dir]);
  expect(stdout + stderr).toContain("denied by run(onshift panel)");
  const underAnotherName = await onshift(["panel", "--dir", rig.dir], { env: { ONSHIFT_RUN: "a-run" } });
  expect(underAnotherName.stderr).toContain("a duty may not sign in");
});

test("a port that is taken stops no duty, and is used once it is free", async () => {
  const other = await serve(() => ({}));
  const rig = closing(await startRig({ settings: { panel: { port: other.port } } }));
  rig.write("duties/hello.md", "---\ncommand: echo hello\ndeliver: false\n---\n");
  const { output } = rig.start(["serve"]);
  await eventually(() => output.stderr.includes(`port ${other.port} is taken`));
  expect((await onshift(["duty", "run", "hello", "--dir", rig.dir])).code).toBe(0);
  expect(linkIn(output.stdout)).toBeUndefined();
  await other.close();
  expect(await statusOf(await eventually(() => linkIn(output.stdout)))).toBe(303);
  expect(output.stderr.match(/is taken/g)).toHaveLength(1);
});
