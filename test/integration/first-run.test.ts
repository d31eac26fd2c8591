import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { closing } from "../support/cleanup.js";
import { eventually, onshift, startOnshift } from "../support/cli.js";
import { startPostgres, startPrometheus } from "../support/real-servers.js";
import { folderWith, serve } from "../support/serve.js";

const resultsOf = ({ stdout }) => JSON.parse(stdout).sections.flatMap(({ results }) => results);

test("a new user gets from an empty folder to a shadow watch over Prometheus in three commands", async () => {
  let served = 0;
  const metrics = () => `# HELP http_requests_total Requests served.
# TYPE http_requests_total counter
http_requests_total{code="200"} ${(served += 10)}
# TYPE request_duration_seconds histogram
request_duration_seconds_bucket{le="0.1"} ${served}
request_duration_seconds_bucket{le="+Inf"} ${served}
jobs_waiting{queue="mail"} 3
backup_last_success_timestamp_seconds ${Date.now() / 1000 - 100}
`;
  const app = closing(await serve(() => ({ body: metrics() })));
  const prometheus = closing(await startPrometheus({ scrape: { app: app.url } }));
  const here = { cwd: closing(folderWith()).dir, env: { SLACK_WEBHOOK_URL: "" } };
  await eventually(() => served >= 40);

  expect(await onshift(["init", "--prometheus", prometheus.url], here)).toMatchObject({ code: 0, stderr: "" });

  const doctor = await onshift(["doctor", "--json"], here);
  expect(doctor.code).toBe(0);
  const signals = resultsOf(doctor).filter(({ origins }) => origins);
  expect(signals.filter(({ status }) => status !== "ok")).toEqual([]);
  expect(Object.fromEntries(signals.map(({ subject, text }) => [subject, text]))).toMatchObject({
    "prom.targets_down": "0",
    "prom.http_requests_5xx_per_s": "0",
    "prom.request_duration_seconds_p95": "0.095",
    "prom.jobs_waiting": "1 row: mail",
    "prom.backup_last_success_age_s": expect.stringMatching(/^1\d\d$/),
  });

  const watch = closing(startOnshift(["run", "--shadow"], here));
  await eventually(() => watch.output.stderr.includes("calm"), "the first verdict");
  expect((await watch.close()).stderr).toContain("in shadow, sending nothing");

  expect((await onshift(["init", "--template", "race", "--dir", "race"], here)).code).toBe(0);
});

test("init follows a database's tables, and both commands refuse a role that can write", async () => {
  const postgres = closing(await startPostgres());
  await postgres.sql(`create table "Orders" (id int, status text, "createdAt" timestamptz default now());
    insert into "Orders" values (1, 'paid'); create role reader login password 'plum#walrus';
    grant select on all tables in schema public to reader; create table private (created_at timestamptz)`);
  const { dir } = closing(folderWith());
  const run = (...args) => onshift([...args, "--dir", dir], { env: { SLACK_WEBHOOK_URL: "" } });
  const grant = /^ *GRANT USAGE ON SCHEMA public TO onshift_reader;$/m;

  expect((await run("init", "--postgres", postgres.url)).stderr).toMatch(grant);
  expect((await run("init", "--postgres", postgres.urlFor("reader", "plum#walrus"))).code).toBe(0);
  expect(readFileSync(join(dir, "onshift.yaml"), "utf8")).not.toMatch(/walrus|private/);
  expect(resultsOf(await run("doctor", "--json"))).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ subject: "db", read_only: true }),
      expect.objectContaining({ subject: "db.orders_recent", text: "1" }),
      expect.objectContaining({ subject: "db.orders_by_status", text: "1 row: paid" }),
    ]),
  );

  await postgres.sql('grant insert on "Orders" to reader');
  expect(await run("doctor")).toMatchObject({ code: 1, stdout: expect.stringMatching(grant) });
});
