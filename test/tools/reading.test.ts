import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createRedactor } from "../../src/core/redact.js";
import { fileTools } from "../../src/tools/files.js";
import { gitTools } from "../../src/tools/git.js";
import { Readable } from "../../src/tools/readable.js";
import { closing } from "../support/cleanup.js";
import { folderWith } from "../support/serve.js";

/** A repository in which only `app` and `wiki` may be read. Everything that must stay hidden says FORBIDDEN. */
function repository() {
  const { dir, write } = closing(
    folderWith({
      "wiki/runbook.md": "# Poller\nRestart it with care.\nIts key is configured-secret.\n",
      "app/poller.js": "const every = 5;\n",
      "app/.env": "X=FORBIDDEN",
      "app/config/prod.ENV": "X=FORBIDDEN",
      "app/.onshift/state.json": "FORBIDDEN",
      "app/linked-settings": "FORBIDDEN",
      "app-private/notes.md": "FORBIDDEN",
    }),
  );
  symlinkSync(join(dir, "app-private"), join(dir, "app/out"));
  symlinkSync(join(dir, "app/.env"), join(dir, "app/innocent.txt"));
  symlinkSync(join(dir, "wiki/runbook.md"), join(dir, "app/runbook.md"));
  const git = (...words) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...words], { cwd: dir })
      .toString()
      .trim();
  git("init", "-q");
  git("add", "-Af");
  git("commit", "-qm", "Begin");
  write("app/poller.js", "const every = 500;\n");
  git("commit", "-qam", "Poll less often");
  const readable = new Readable([join(dir, "app"), join(dir, "wiki")], [join(dir, "app/linked-settings")]);
  const tools = [...fileTools(readable, createRedactor(["configured-secret"])), ...gitTools(readable)];
  const use = (name, input) =>
    tools
      .find((tool) => tool.name === name)
      .run(input, AbortSignal.timeout(20_000))
      .catch((error) => `refused: ${error.message}`);
  return { dir, git, use };
}

test("it lists, searches and reads, and follows a link that stays within what may be read", async () => {
  const { use } = repository();
  expect(await use("list_files", {})).toBe("app/\nwiki/");
  expect(await use("list_files", { path: "app" })).not.toMatch(/\.env|\.onshift/);
  expect(await use("search_files", { text: "RESTART" })).toBe("wiki/runbook.md:2: Restart it with care.");
  expect(await use("read_file", { path: "app/runbook.md", from_line: 3 })).toContain("3: Its key is [redacted].");
});

test.each([
  "app/.env",
  "app/config/prod.ENV",
  "app/.onshift/state.json",
  "app/innocent.txt",
  "app/linked-settings",
  "app/out/notes.md",
  "app/../app-private/notes.md",
  "../app-private/notes.md",
  "app/../.git/config",
])("%s may not be read", async (path) => {
  const { use, dir } = repository();
  for (const each of [path, join(dir, path)]) {
    expect(await use("read_file", { path: each })).toMatch(/^refused/);
    expect(await use("git_diff", { path: each, commit: "HEAD~1" })).toMatch(/^refused/);
  }
});

test("a search finds nothing forbidden, and cannot guess at a secret", async () => {
  const { use } = repository();
  expect(await use("search_files", { text: "forbidden" })).toBe("No match.");
  expect(await use("search_files", { text: "configured-s" })).toBe("No match.");
});

test("git shows recent changes, and nothing forbidden from any commit or object", async () => {
  const { use, git } = repository();
  expect(await use("git_log", { path: "app" })).toMatch(/Poll less often\s+poller.js/);
  expect(await use("git_diff", { path: "app", commit: "HEAD" })).toContain("+const every = 500;");
  const first = await use("git_diff", { path: "app", commit: "HEAD~1" });
  expect(first).toContain("+const every = 5;");
  expect(first).not.toContain("FORBIDDEN");
  expect(await use("git_diff", { path: "app", commit: git("rev-parse", "HEAD:app/.env") })).toMatch(/^refused/);
  expect(await use("git_diff", { path: "app", commit: "--output=x" })).toMatch(/^refused/);
});
