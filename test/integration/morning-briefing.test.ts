import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { closing } from "../support/cleanup.js";
import { startPostgres } from "../support/real-servers.js";
import { commitAll, dutyWorkspace, scriptedModel, settingsAskedBy } from "../support/templates.js";

test("the morning briefing reads Postgres, a tracker and the docs, and changes nothing", async () => {
  const postgres = closing(await startPostgres());
  await postgres.sql(`create table orders as select generate_series(1, 137) as id;
    create role reader login password 'reader-password'; grant select on orders to reader`);
  const model = await scriptedModel([
    [
      ["query_source", { source: "db", query: "select count(*) from orders" }],
      ["tracker__list_issues", { project: "shop" }],
      ["git_log", { path: "docs" }],
      ["read_file", { path: "docs/plan.md" }],
      ["query_source", { source: "db", query: "delete from orders" }],
    ],
    "The launch is today. 137 orders.",
  ]);
  const settings = settingsAskedBy("morning-briefing");
  settings.duties.mcp.tracker = { command: [process.execPath, fileURLToPath(new URL("../support/mcp-server.mjs", import.meta.url))] };
  const variables = { DATABASE_URL: postgres.urlFor("reader", "reader-password") };
  const shop = dutyWorkspace({ model, settings, variables, files: { "docs/plan.md": "Launch on Monday.\n" } });
  commitAll(join(shop.root, "docs"), "Plan the launch");
  await shop.cli("duty", "add", "morning-briefing");

  const record = await shop.run("morning-briefing");
  expect(record, record.error).toMatchObject({ status: "succeeded", output: "The launch is today. 137 orders." });
  expect(model.results(1).slice(0, 4)).toEqual(
    ["137", "Two issues are open.", "Plan the launch", "Launch on Monday."].map((text) => expect.stringContaining(text)),
  );
  expect(model.offered().filter((name) => name.startsWith("tracker"))).toEqual(["tracker__list_issues"]);
  expect(await postgres.sql("select count(*) from orders")).toEqual([{ count: "137" }]);
});
