import { execFileSync } from "node:child_process";
import { truncateSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { closing } from "../support/cleanup.js";
import { hurriedClock, openSource } from "../support/open-source.js";
import { folderWith } from "../support/serve.js";

function workspace(files) {
  const { dir } = closing(folderWith(files));
  const clock = hurriedClock();
  const secondsAgo = (seconds) => new Date(clock.now() - seconds * 1000);
  return {
    dir,
    secondsAgo,
    age: (path, seconds) => utimesSync(join(dir, path), secondsAgo(seconds), secondsAgo(seconds)),
    open: (settings) => openSource({ type: "file", ...settings }, { root: dir, clock }),
  };
}

test("a file has an age, a size and JSON content, however it was saved", async () => {
  const { open, age } = workspace({ "job [1].json": '\ufeff{"rows":\r\n 12}' });
  age("job [1].json", 90);
  expect(await open({ path: "job [1].json", signals: { rows: "rows" } }).read()).toEqual({
    age_s: 90,
    size_bytes: 17,
    rows: 12,
  });
});

test.each(["gone.json", "gone/*.json", "*.json"])("%s is absent when nothing is there", async (path) => {
  const source = workspace().open({ path, signals: { rows: "length(rows)" } });
  expect(await source.read()).toEqual({ age_s: null, size_bytes: null, rows: null });
});

test("a glob reads the newest match", async () => {
  const { open, age, dir } = workspace({ "db (live)/z.gz": "old", "db (live)/a.gz": "newest", "db (live)/b.tmp": "" });
  age("db (live)/z.gz", 7200);
  age("db (live)/a.gz", 60);
  for (const path of ["db (live)/*.gz", `${dir}/**/*.gz`]) {
    expect(await open({ path }).read()).toEqual({ age_s: 60, size_bytes: 6 });
  }
});

test("an event field in a path is one literal name", async () => {
  const source = workspace({ "out/a-1.csv": "x" }).open({ path: "out/{{event.id}}-*.csv" });
  expect((await source.read("a")).size_bytes).toBe(1);
  expect((await source.read("*")).size_bytes).toBeNull();
  await expect(source.read("../out/a")).rejects.toThrow("cannot be part of a path");
});

test("content that cannot be read leaves the age and size known", async () => {
  const { open, dir } = workspace({ half: '{"rows":', huge: "" });
  truncateSync(join(dir, "huge"), 17 * 2 ** 20);
  execFileSync("mkfifo", [join(dir, "pipe")]);
  for (const [path, why] of [
    ["half", "not JSON"],
    ["huge", "limit of 16 MB"],
    ["pipe", "not an ordinary file"],
  ]) {
    const { age_s, rows } = await open({ path, signals: { rows: "rows" } }).read();
    expect([typeof age_s, rows.unknown]).toEqual(["number", expect.stringContaining(why)]);
  }
});

test("a repository gives its recent commits, as context", async () => {
  const { open, dir, secondsAgo } = workspace();
  const env = { PATH: process.env.PATH, GIT_COMMITTER_DATE: secondsAgo(300).toISOString() };
  const git = (...words) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...words], { cwd: dir, env });
  const source = open({ path: ".", git: true });
  await expect(source.read()).rejects.toThrow("git exited with 128");
  git("init", "-q", "-b", "main");
  expect(await source.read()).toEqual({ commit: { value: null, detail: [] }, commit_age_s: null });
  for (const subject of ["Add a cache", "Shrink the pool"]) git("commit", "--allow-empty", "-m", subject);
  const detail = [expect.stringMatching(/Shrink the pool$/), expect.stringMatching(/Add a cache$/)];
  const value = git("rev-parse", "--short", "HEAD").toString().trim();
  expect(await source.read()).toEqual({ commit: { value, detail }, commit_age_s: 300 });
  expect(source.source.signals.map(({ evidence }) => evidence)).toEqual([false, false]);
});
