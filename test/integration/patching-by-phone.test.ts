import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { closing } from "../support/cleanup.js";
import { eventually, startOnshift } from "../support/cli.js";
import { dependabotAlert, startGitHub } from "../support/github.js";
import { folderWith, serve } from "../support/serve.js";
import { STRANGER, startTelegram } from "../support/telegram.js";
import { dutyTrial, settingsAskedBy, templateText } from "../support/templates.js";

test("a patch is released once by a button in Telegram, whatever is pressed or delivered again", async () => {
  const { dir } = closing(folderWith({ "seed/version": "1.0.0" }));
  const identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"];
  const git = (folder, ...words) => execFileSync("git", ["-C", join(dir, folder), ...identity, ...words]);
  git("seed", "init", "-q", "-b", "main");
  git("seed", "add", ".");
  git("seed", "commit", "-qm", "Start");
  git(".", "clone", "-q", "--bare", "seed", "shop.git");
  const [github, telegram] = [closing(await startGitHub({ gitRoot: dir })), closing(await startTelegram())];
  github.alerts = [dependabotAlert("pad", "1.0.1")];
  const site = closing(await serve(() => ({})));
  const text = templateText("patching");
  const { duties } = settingsAskedBy("patching");
  const edited = text
    .replace("your-name/your-repository", "acme/shop")
    .replace("  install: npm ci\n", "")
    .replace("npm test", "grep 1.0.1 version")
    .replace(/--retry .*example\.com/, site.url)
    .replace(/release: .*/, `release: curl --fail --silent -X POST ${site.url}/release/{{pull}}?commit={{commit}}`);
  const trial = await dutyTrial("patching", edited, {
    duties: { github: { ...duties.github, api_url: github.url } },
    variables: { GITHUB_TOKEN: github.token },
    channels: { ops: telegram.settings },
  });
  const releases = () => site.requests.filter(({ method }) => method === "POST").map(({ url }) => url.pathname);
  const told = (words) => eventually(() => telegram.messages.find((message) => message.text.includes(words)), words);
  const served = () => closing(startOnshift(["serve", "--dir", trial.dir]));

  const first = served();
  await eventually(() => first.output.stderr.includes("serving"));
  const bump = ["write_file", { path: "patching-checkout/version", content: "1.0.1" }];
  const record = await trial.run(["patch_start"], bump, ["patch_submit", { summary: "pad goes to 1.0.1." }]);
  expect(record).toMatchObject({ status: "asked" });
  const request = await told("/release/1");

  telegram.press(request, "approve", STRANGER);
  telegram.write("status");
  await told("has not run yet");
  expect([releases(), telegram.answered.length]).toEqual([[], 1]);

  const press = telegram.press(request, "approve");
  await told("Approved");
  await eventually(() => releases().length > 0);
  await first.kill("SIGKILL");
  served();
  telegram.deliver(press);
  telegram.press(request, "approve");
  await told("answered already");
  expect([releases(), telegram.violations]).toEqual([["/release/1"], []]);
});
