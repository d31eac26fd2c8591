import { execFile } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { closing } from "../support/cleanup.js";
import { eventually, onshift, startOnshift } from "../support/cli.js";
import { linksIn } from "../support/markdown.js";
import { folderWith, serve } from "../support/serve.js";

const PATIENCE = 600_000;
const QUIETLY = ["--prefer-offline", "--no-audit", "--no-fund"];
const NODES = { 20: process.env.NODE_20_BIN ?? dirname(process.execPath), 24: process.env.NODE_24_BIN };

const run = async (program, args, options) => (await promisify(execFile)(program, args, options)).stdout.trim();
const read = (...path) => readFileSync(join(...path), "utf8");
const filesUnder = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name).slice(folder.length + 1));

// Packing empties and rebuilds dist, which other tests are using, so all of it happens in a copy of the checkout.
const copy = folderWith();
const unpacked = folderWith();
const packageRoot = join(unpacked.dir, "package");
let sourceFiles;
let tarball;

beforeAll(async () => {
  const listed = await run("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
  sourceFiles = listed.split("\0").filter((file) => existsSync(file));
  for (const file of sourceFiles) cpSync(file, join(copy.dir, file));
  const inCopy = { cwd: copy.dir };
  const git = (...args) => run("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], inCopy);
  await git("init");
  await git("add", ".");
  await git("commit", "--no-gpg-sign", "--message", "A copy");

  symlinkSync(resolve("node_modules"), join(copy.dir, "node_modules"));
  for (const leftover of ["dist/deleted-source.js", ".env", ".onshift/state.json", "findings/2027-01-01.md"]) {
    copy.write(leftover, "Left by earlier work.");
  }
  const name = await run("npm", ["pack", "--silent", "--pack-destination", unpacked.dir], inCopy);
  tarball = join(unpacked.dir, name.split("\n").at(-1));
  await run("tar", ["-xzf", tarball], { cwd: unpacked.dir });
}, PATIENCE);

afterAll(() => {
  copy.close();
  unpacked.close();
});

describe("the package", () => {
  test("holds what users need, and nothing else", () => {
    const built = sourceFiles
      .filter((file) => file.startsWith("src/") && !file.endsWith("json-schema.ts"))
      .map((file) => file.replace(/^src(.*)\.ts$/, "dist$1.js"));
    const folders = sourceFiles.filter((file) => /^(docs|manual|systemd|templates)\//.test(file));
    const pages = sourceFiles.filter((file) => /^[A-Z]+\.md$/.test(file));
    const single = [".env.example", "LICENSE", "onshift.schema.json", "onshift.yaml", "package.json"];

    expect(new Set(filesUnder(packageRoot))).toEqual(new Set([...built, ...folders, ...pages, ...single]));
  });

  test("holds whatever its pages link to", () => {
    const dangling = filesUnder(packageRoot)
      .filter((file) => file.endsWith(".md"))
      .flatMap((page) => linksIn(join(packageRoot, page)).filter(({ file }) => !existsSync(file)));
    expect(dangling).toEqual([]);
  });

  test("depends on exactly the packages that its code loads", () => {
    // Statements, import(), and the files that are fetched from a package by name: native code, fonts and WebAssembly.
    const loading =
      /(?:^(?:import|export|\}).* from |\bimport\(|\.url\)(?:\.resolve)?\(|\bpackaged\()["`]((?:@[\w-]+\/)?\w[\w:-]*)/gm;
    const loaded = filesUnder(packageRoot)
      .filter((file) => file.endsWith(".js"))
      .flatMap((file) => [...read(packageRoot, file).matchAll(loading)].map(([, name]) => name))
      .filter((name) => !name.startsWith("node:"));

    expect(new Set(loaded)).toEqual(new Set(Object.keys(JSON.parse(read("package.json")).dependencies)));
  });

  test("is locked without download addresses, so any registry can serve it", () => {
    const locked = Object.entries(JSON.parse(read("package-lock.json")).packages);
    expect(locked.filter(([, entry]) => entry.resolved).map(([name]) => name)).toEqual([]);
  });
});

/** Each installs into `home` as the docs say, and gives the command's path. */
const WAYS = {
  async "a tarball"(home, env) {
    await run("npm", ["install", "--global", "--prefix", home, "--engine-strict", ...QUIETLY, tarball], {
      cwd: home,
      env,
    });
    return join(home, "bin/onshift");
  },
  async "a git URL"(home, env) {
    const url = `git+file://${copy.dir}`;
    await run("npm", ["install", "--prefix", home, "--engine-strict", ...QUIETLY, url], { cwd: home, env });
    return join(home, "node_modules/.bin/onshift");
  },
};

describe.each(Object.entries(NODES))("on Node %s", (major, bin) => {
  test.each(Object.keys(WAYS))(
    "installed from %s, it runs demo, init, doctor and run",
    async (way) => {
      const remedy = `Set NODE_${major}_BIN to the folder that holds that release's node and npm`;
      expect(bin, remedy).toBeTruthy();
      const env = { ...process.env, PATH: `${bin}${delimiter}${process.env.PATH}`, SLACK_WEBHOOK_URL: "" };
      expect(await run("node", ["--version"], { env }), remedy).toMatch(new RegExp(`^v${major}\\.`));
      const { dir: home } = closing(folderWith());
      const cli = await WAYS[way](home, env);
      expect(await run(cli, ["--version"], { env })).toBe(JSON.parse(read("package.json")).version);

      const installed = { cli, node: join(bin, "node"), cwd: home, env: { ...env, TMPDIR: home } };
      const succeeds = async (...args) => {
        const result = await onshift(args, installed);
        expect(result).toMatchObject({ code: 0, stderr: "" });
        return result.stdout;
      };
      const site = closing(await serve(() => ({ body: '{"orders": 12}' })));

      expect(await succeeds("demo")).toContain("┌ PAGE");
      await succeeds("init", "--dir", "watch", "--url", site.url);
      expect(await succeeds("doctor", "--dir", "watch")).toMatch(/\.orders +12 /);
      await succeeds("duty", "add", "daily-summary", "--dir", "watch");

      const watch = closing(startOnshift(["run", "--dir", "watch"], installed));
      await eventually(() => watch.output.stderr.includes("calm"), "the first verdict");
      expect((await watch.kill("SIGTERM")).code).toBe(0);
      expect(readdirSync(join(home, "watch/findings"))).toEqual([expect.stringMatching(/^[\d-]+\.md$/)]);
    },
    PATIENCE,
  );
});
