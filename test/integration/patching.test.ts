import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { closing } from "../support/cleanup.js";
import { dependabotAlert, startGitHub } from "../support/github.js";
import { folderWith, serve } from "../support/serve.js";
import { dutyTrial, settingsAskedBy, templateText } from "../support/templates.js";

const manifest = (version) => JSON.stringify({ config: { pad: version }, scripts: { test: "node test.cjs" } });
const TEST = `require("fs").writeFileSync("leavings.txt", "");
console.log(JSON.stringify(process.env).includes("standInGitHubToken") ? "token seen" : "token unseen");
require("assert").equal(require("./uses.json"), require("./package.json").config.pad);`;

const start = ["patch_start"];
const write = (path, content) => ["write_file", { path: `patching-checkout/${path}`, content }];
const bump = write("package.json", manifest("1.0.1"));
const adapt = write("uses.json", '"1.0.1"');
const submit = ["patch_submit", { summary: "pad goes to 1.0.1, @everyone." }];

async function shop(allow = "") {
  const files = { "seed/package.json": manifest("1.0.0"), "seed/uses.json": '"1.0.0"', "seed/test.cjs": TEST };
  const { dir } = closing(folderWith(files));
  const git = (folder, ...words) =>
    execFileSync("git", ["-C", join(dir, folder), "-c", "user.name=test", "-c", "user.email=test@localhost", ...words])
      .toString()
      .trim();
  git("seed", "init", "-q", "-b", "main");
  git("seed", "add", ".");
  git("seed", "commit", "-qm", "Start");
  git(".", "clone", "-q", "--bare", "seed", "shop.git");
  const github = closing(await startGitHub({ gitRoot: dir }));
  github.alerts = [dependabotAlert("pad", "1.0.1"), ...Array.from({ length: 120 }, () => dependabotAlert("old", null))];
  const site = { status: 200 };
  const deploys = closing(await serve(() => site));
  const text = templateText("patching");
  const { duties } = settingsAskedBy("patching");
  const edited = text
    .replace("your-name/your-repository", "acme/shop")
    .replace("  install: npm ci\n", "")
    .replace("npm test", "npm test --no-update-notifier")
    .replace(/--retry .*example\.com/, deploys.url)
    .replace(/release: .*/, `release: curl --fail --silent -X POST ${deploys.url}/release/{{pull}}/{{commit}}`)
    .replace("  allow:\n", `  allow:\n${allow}`);
  const trial = await dutyTrial("patching", edited, {
    duties: { github: { ...duties.github, api_url: github.url } },
    variables: { GITHUB_TOKEN: github.token },
  });
  const remote = (...words) => git("shop.git", ...words);
  return {
    ...trial,
    github,
    site,
    remote,
    branches: () => remote("branch", "--format=%(refname:short)", "--list", "onshift/*").split("\n").filter(Boolean),
    deploys: () => deploys.requests.map(({ url }) => url.pathname + url.search),
    questions: async () => JSON.parse((await trial.cli("list", "--json")).stdout)[0].questions,
  };
}

test("a day of patching makes one branch, one pull request and one approval, which runs once", async () => {
  const { run, cli, github, model, slack, remote, branches, deploys, questions } = await shop();
  const main = remote("rev-parse", "main");
  const first = await run(start, bump, submit, adapt, submit);
  expect(first).toMatchObject({ status: "asked", output: expect.stringContaining("passed after one fix") });
  expect(first.results[0]).toMatch(/Open alerts: 121\n.*pad.*fixed in 1.0.1.*\n.*no fix yet/);
  expect(first.results[2]).toMatch(/one attempt[^]*token unseen/);
  const commit = remote("rev-parse", branches()[0]);
  expect(remote("diff", "--name-only", "main", commit)).toBe("package.json\nuses.json");

  expect(await run(start, submit, "NOTHING")).toMatchObject({ status: "succeeded", output: "" });
  expect(branches()).toEqual([expect.stringMatching(/^onshift\/patch-\d{4}-\d\d-\d\d$/)]);
  expect(github.issues).toMatchObject([{ base: "main", body: "```text\npad goes to 1.0.1, @everyone.\n```" }]);
  expect(slack.messages).toHaveLength(1);
  expect(JSON.stringify(slack.messages)).toContain(`/release/1/${commit}`);
  expect(deploys()).toEqual([`/health?commit=${commit}`]);

  const [{ id }, ...others] = await questions();
  expect(others).toEqual([]);
  expect((await cli("answer", id, "approve")).code).toBe(0);
  expect((await cli("answer", id, "approve")).stderr).toContain("answered already");
  expect(deploys().slice(1)).toEqual([`/release/1/${commit}`]);

  github.issues[0].state = "closed";
  expect((await run(start, submit, "NOTHING")).results[0]).toContain("Nothing more is done today");
  expect([github.issues.length, remote("rev-parse", "main")]).toEqual([1, main]);
  expect(JSON.stringify([model.calls, slack.messages])).not.toContain(github.token);
  expect(model.violations).toEqual([]);
});

test("tests that fail twice end the run, with nothing pushed", async () => {
  const { run, github, branches } = await shop();
  const record = await run(start, bump, submit, submit, adapt, submit);
  expect(record).toMatchObject({ status: "failed", error: expect.stringContaining("failed twice") });
  expect([branches(), github.issues]).toEqual([[], []]);
});

test("an unwell test deploy asks for no approval, and a later run takes up the same pull request", async () => {
  const { run, github, site, questions, remote, branches } = await shop();
  site.status = 503;
  expect((await run(start, bump, adapt, submit)).error).toContain("did not verify");
  expect(await questions()).toEqual([]);
  site.status = 200;
  expect((await run(start, write("more.txt", "More"), submit)).status).toBe("asked");
  expect([github.issues.length, remote("rev-list", "--count", branches()[0])]).toEqual([1, "3"]);
});

test("a patch cannot change a workflow", async () => {
  const { run, branches } = await shop();
  const { results } = await run(start, write(".github/workflows/ci.yml", "on: push"), submit, "Could not.");
  expect([results.at(-1), branches()]).toEqual([expect.stringContaining("Denied"), []]);
});

test("alerts that cannot be read fail the run, whatever the model would say", async () => {
  const { run, github } = await shop();
  github.interfere = () => ({ status: 403, body: { message: "Dependabot alerts are disabled" } });
  expect(await run(start, "NOTHING")).toMatchObject({ status: "failed", error: expect.stringContaining("disabled") });
});

test("the github tool reaches only the methods and paths that are allowed", async () => {
  const { run, github } = await shop("    - github(GET /repos/acme/shop/*)\n");
  github.add({ title: "An issue" });
  const call = (method, path) => ["github", { method, path, query: { state: "open" } }];
  const odd = ["../../../user", "%2e%2e/%2e%2e/%2e%2e/user", "..\\..\\..\\user", "issues?x=1"];
  const { results } = await run(
    call("GET", "/repos/acme/shop/issues"),
    call("POST", "/repos/acme/shop/issues"),
    call("GET", "/user"),
    ...odd.map((rest) => call("GET", `/repos/acme/shop/${rest}`)),
    "Done.",
  );
  expect(results[0]).toContain("An issue");
  expect(results.slice(1).filter((result) => /Denied|plain path/.test(result))).toHaveLength(6);
  expect(github.requests).toHaveLength(1);
});
