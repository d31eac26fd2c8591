import {
  appendFileSync,
  chmodSync,
  copyFileSync,
  readFileSync,
  renameSync,
  rmSync,
  truncateSync,
  utimesSync,
} from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { LineSplitter } from "../../src/sources/logs/lines.js";
import { sourceConfig } from "../../src/sources/registry.js";
import { closing } from "../support/cleanup.js";
import { watching } from "../support/log-source.js";
import { folderWith } from "../support/serve.js";

const times = (amount, line) =>
  Array.from({ length: amount }, (_, index) => `${typeof line === "string" ? line : line(index)}\n`).join("");
const name = (index) => String(index * 7919 + 100_000).replace(/\d/g, (digit) => "bcdfghjklm"[digit]);

/** With a window of one minute and a minute between glances, a rate is the number of lines written in between. */
async function log(settings = {}, files = { "app.log": "" }) {
  const folder = closing(folderWith(files));
  const watch = watching(
    { type: "logs", files: "app.log", window: "1m", learn: "0s", ...settings },
    { root: folder.dir },
  );
  const path = (file = "app.log") => join(folder.dir, file);
  const append = (text, file) => appendFileSync(path(file), text);
  const first = await watch.glance();
  const after = (text, seconds = 60) => (append(text), watch.glance(seconds));
  return { ...watch, folder, path, append, first, after };
}

describe("the digest", () => {
  test.each([30, 300])("gives the same rate when reads are %i seconds apart", async (seconds) => {
    const { after } = await log({ window: "2m" });
    let seen;
    for (let read = 0; read < 5; read++)
      seen = await after(times(seconds, "INFO ok") + times(seconds / 10, "ERROR bad"), seconds);
    expect([seen.lines.value, seen.errors.value, seen.warnings.value]).toEqual([66, 6, 0]);
  });

  test.each([
    ["errors", '{"level":50,"msg":"x"}'],
    ["errors", '{"severity":"CRITICAL","message":"x"}'],
    ["errors", '{"log":"12:00:00 ERROR x\\n","stream":"stdout"}'],
    ["errors", 'ts=1 level=error msg="x"'],
    ["errors", "2027/01/01 12:00:00 [error] 7#7: x"],
    ["errors", "\x1b[31mERROR\x1b[0m x\r"],
    ["errors", '\ufeff{"level":"eRRor","msg":"x"}'],
    ["errors", '10.0.0.1 - - [01/Jan/2027:12:00:00 +0000] "GET / HTTP/1.1" 502 12'],
    ["warnings", "W0101 12:00:00.000 x"],
    ["warnings", '{"level":"warn","msg":"ERROR x"}'],
    ["neither", "INFO retrying after ERROR"],
    ["neither", "finished with no error"],
  ])("counts as %s: %j", async (level, line) => {
    const seen = await (await log()).after(`${line}\n`);
    expect([seen.lines.value, seen.errors.value, seen.warnings.value]).toEqual([
      1,
      +(level === "errors"),
      +(level === "warnings"),
    ]);
  });

  test("a new kind of line is a novelty once, and stays in the detail for ten minutes", async () => {
    const { after } = await log({ learn: "2m" });
    expect((await after("INFO served order 1\n")).new_templates).toMatchObject({ value: 0, novelty: undefined });
    await after("INFO served order 2\n");
    expect((await after("ERROR disk is full\n")).new_templates.novelty).toContain("disk is full");
    const later = await after("", 8 * 60);
    expect(later.new_templates).toMatchObject({ value: 1, novelty: undefined });
    expect(later.new_templates.detail).toEqual([
      expect.stringMatching(/^new error, 1× .*last 8m ago: ERROR disk is full/),
    ]);
    expect((await after("", 3 * 60)).new_templates).toMatchObject({ value: 0, detail: [] });
  });

  test("ids, numbers, paths and names make no novelty", async () => {
    const line = (n) =>
      `INFO user ${name(n)} fetched /files/${name(n + 1)} as '${name(n + 2)}' in ${n}ms id=${name(n + 3)} from cache`;
    const { after } = await log({}, { "app.log": times(1, line) });
    expect((await after(times(2000, line))).new_templates.value).toBe(0);
  });

  test("a line that differs only by a word of trouble is new", async () => {
    const { after } = await log({}, { "app.log": "nightly backup of the orders database finished\n" });
    expect((await after("nightly backup of the orders database failed\n")).new_templates.novelty).toContain("failed");
  });

  test("endless unlike lines stop being a novelty, stay bounded, and do not hide a new error", async () => {
    const { after, context } = await log();
    const novelties = [];
    for (let read = 0; read < 10; read++)
      novelties.push((await after(times(400, (n) => name(read * 400 + n)))).new_templates.novelty);
    expect(novelties.filter(Boolean)).toHaveLength(3);
    expect(context.memory.digest.templates.length).toBeLessThanOrEqual(300);
    expect((await after("ERROR disk is full\n")).new_templates.detail[0]).toContain("disk is full");
  });

  test("a steady line that stops has vanished", async () => {
    const { after } = await log();
    for (let read = 0; read < 12; read++) await after("INFO polled the feed\nINFO served a page\n", 30);
    expect((await after("INFO served a page\n", 60)).lines.detail.join()).not.toContain("vanished");
    expect((await after("INFO served a page\n", 90)).lines.detail[0]).toBe(
      "vanished, last 2m30s ago: INFO polled the feed",
    );
  });

  test("a stack trace is one error, named by its exception", async () => {
    const python =
      'ERROR job failed\nTraceback (most recent call last):\n  File "a.py", line 1\n    go()\nKeyError: 7\n';
    const java =
      "ERROR call failed\njava.io.IOException: closed\n\tat a.B.c(B.java:1)\nCaused by: x.Y: z\n\t... 3 more\n";
    const node = "TypeError: x is not a function\n    at go (a.js:1:1)\n";
    const go = "panic: nil map\n\ngoroutine 1 [running]:\nmain.main()\n\t/a.go:1 +0x1\n";
    const seen = await (await log()).after(python + java + node + node + go);
    expect([seen.lines.value, seen.errors.value]).toEqual([5, 5]);
    expect([...seen.new_templates.detail, ...seen.errors.detail].join()).toContain("KeyError: 7 ← ERROR job failed");
  });

  test("patterns are counted, and share the stream's origin", async () => {
    const { after, source } = await log({ patterns: { timeouts: "timed? ?out", own: "event {{event.id}}$" } });
    expect(await after("Timeout\ntimed out\nevent e1\nevent e12\n")).toMatchObject({ timeouts: 2, own: 1 });
    expect(new Set(source.signals.flatMap((signal) => signal.origins)).size).toBe(1);
  });

  test("no part of a secret is shown or stored, wherever a sample is cut", async () => {
    const { after, context } = await log();
    for (let padding = 110; padding < 140; padding += 3) {
      const seen = await after(`ERROR password: swordfish ${"a ".repeat(padding)}own-configured-key-9 tail\n`);
      const everything = JSON.stringify([seen, context.memory]).replaceAll("own-configured-key-9", "");
      expect(everything).not.toMatch(/swordfish|own-/);
    }
  });

  test("a clock that is set back gives no false rate", async () => {
    const { after, clock } = await log();
    await after(times(5, "INFO ok"));
    clock.jump(-3_600_000);
    expect((await after("", 1)).lines).toHaveProperty("unknown");
    expect((await after(times(5, "INFO ok"))).lines.value).toBe(5);
  });
});

describe("files", () => {
  test("the first read counts only the last window, in any time zone, and finds nothing new", async () => {
    const old = times(500, "2020-05-04 09:00:50 ERROR yesterday");
    const { first } = await log(
      {},
      {
        "app.log":
          old + times(120, (n) => `2020-05-05 09:0${Math.floor(n / 60)}:${String(n % 60).padStart(2, "0")} INFO ok`),
      },
    );
    expect([first.lines.value, first.errors.value, first.new_templates.value]).toEqual([60, 0, 0]);
  });

  test("lines without times are not counted at the first read", async () => {
    const { first, after } = await log({}, { "app.log": times(900, "ERROR old") });
    expect(first.errors.unknown).toContain("next read");
    expect((await after("ERROR old\n", 30)).errors.value).toBe(2);
  });

  test("a partial line waits for its end, and a huge line counts once", async () => {
    const { after } = await log();
    expect((await after("ERR")).lines.value).toBe(0);
    expect((await after(`OR one\nERROR ${"x".repeat(1e6)}`)).errors.value).toBe(2);
    expect((await after(`${"x".repeat(1e6)}\nINFO next\n`)).lines.value).toBe(1);
  });

  const rotations = {
    rename: ({ path }) => renameSync(path(), path("app.log.1")),
    "copy and truncate": ({ path }) => (copyFileSync(path(), path("app.log.1")), truncateSync(path())),
    "packing at once": ({ path, folder }) => (
      folder.write("app.log.1.gz", gzipSync(readFileSync(path()))), rmSync(path())
    ),
  };
  describe.each(["app.log", "app.log*"])("with the pattern %s", (files) => {
    test.each(Object.keys(rotations))("rotation by %s loses no line and repeats none", async (way) => {
      const watch = await log({ files });
      await watch.after(times(50, (n) => `INFO before ${n}`));
      watch.append(times(3, "ERROR tail"));
      rotations[way](watch);
      const seen = await watch.after(times(80, (n) => `INFO afterwards ${n}`));
      expect([seen.lines.value, seen.errors.value]).toEqual([83, 3]);
      expect((await watch.after("INFO more\n")).lines.value).toBe(1);
    });
  });

  test("a copy that is seen before the truncation is not read again", async () => {
    const { after, path } = await log({ files: "app.log*" });
    await after(times(50, "INFO before"));
    copyFileSync(path(), path("app.log.1"));
    expect((await after("")).lines.value).toBe(0);
    truncateSync(path());
    expect((await after("INFO one\n")).lines.value).toBe(1);
  });

  test("a writer that keeps the renamed file open is still heard", async () => {
    const watch = await log();
    await watch.after("INFO one\n");
    rotations.rename(watch);
    await watch.after("");
    watch.append("ERROR late\n", "app.log.1");
    expect((await watch.after("")).errors.value).toBe(1);
  });

  test("two rotations between reads lose nothing", async () => {
    const { after, append, path } = await log();
    await after("INFO one\n");
    append("INFO two\n");
    renameSync(path(), path("app.log.2"));
    utimesSync(path("app.log.2"), new Date(), new Date(Date.now() - 5000));
    append("INFO three\n", "app.log.1");
    expect((await after("INFO four\n")).lines.value).toBe(3);
  });

  test("a file that was emptied without a copy is said to be", async () => {
    const { after, path } = await log();
    await after(times(9, "INFO one"));
    truncateSync(path());
    expect((await after("INFO two\n")).lines).toMatchObject({
      value: 1,
      detail: expect.arrayContaining([expect.stringContaining("emptied")]),
    });
  });

  test("a backlog is carried on over several reads, and spread over the time that it took", async () => {
    const { append, glance, clock } = await log();
    append(times(60_000, "ERROR again"));
    let slow = 0;
    clock.monotonic = () => (slow += 4000);
    let [seen, minutes] = [await glance(3600), 60];
    expect(seen.errors.unknown).toMatch(/backlog: \d+.* KB left/);
    for (; seen.errors.unknown; minutes++) seen = await glance(60);
    expect(seen.errors.value).toBe(Math.round(60_000 / minutes));
  });

  test("an absolute glob outside the workspace finds a new file, and reads it from the start", async () => {
    const elsewhere = closing(folderWith({ "a.log": "" }));
    const { glance } = await log({ files: `${elsewhere.dir}/*.log` });
    elsewhere.write("b.log", "ERROR first\n");
    expect((await glance(60)).errors.value).toBe(1);
  });

  test("a pattern that matches nothing is a failure, not a quiet log", async () => {
    await expect(log({ files: "nope/*.log" })).rejects.toThrow("no file matches nope/*.log");
  });

  test("an event's field cannot leave the folder", async () => {
    const { glance } = watching(
      { type: "logs", files: "{{event.id}}.log" },
      { root: closing(folderWith()).dir, fields: { id: "../x" } },
    );
    await expect(glance()).rejects.toThrow("cannot be part of a path");
  });

  test("the deep look searches the latest lines, under the digest's origin", async () => {
    const { source, context } = await log({ origin: "mine" }, { "app.log": "INFO paid 1\nERROR Payment refused 2\n" });
    const { observation, origins } = await source.query.run("refused payment", context);
    expect(observation).toEqual({ value: 1, detail: ["1 of the last 2 lines match", "ERROR Payment refused 2"] });
    expect(origins).toContain("mine");
  });

  test("lines are the same however the bytes are cut", () => {
    const line = fc.string({ unit: fc.constantFrom("a", " ", "é", "🙂") });
    const property = fc.property(fc.array(line), fc.integer({ min: 1, max: 9 }), (lines, size) => {
      const bytes = Buffer.from(lines.map((each) => `${each}\r\n`).join(""));
      const [found, position] = [[], { offset: 0, skipping: false }];
      const splitter = new LineSplitter(position, (each) => found.push(each));
      for (let at = 0; at < bytes.length; at += size) splitter.add(bytes.subarray(at, at + size));
      expect([found, position.offset]).toEqual([lines, bytes.length]);
    });
    fc.assert(property, { seed: 4 });
  });

  test.each([
    [{}, "either files or journal"],
    [{ files: "a", patterns: { errors: "x" } }, "has those signals already"],
    [{ files: "a", patterns: { open: "(" } }, "Put a backslash"],
  ])("the settings %j are refused", (settings, message) => {
    expect(() => sourceConfig.parse({ type: "logs", ...settings })).toThrow(message);
  });
});

describe("journald", () => {
  const FROM_CURSOR = "n=0; for a; do case $a in --after-cursor=*) n=${a#*=};; esac; done; tail -n +$((n+1)) entries";
  function journal(script) {
    const folder = closing(folderWith({ journalctl: `#!/bin/sh\ncd "$(dirname "$0")"\n${script}\n`, entries: "" }));
    chmodSync(join(folder.dir, "journalctl"), 0o755);
    vi.stubEnv("PATH", `${folder.dir}:${process.env.PATH}`);
    onTestFinished(() => vi.unstubAllEnvs());
    const watch = watching({ type: "logs", journal: { units: "api" }, window: "1m" });
    let written = 0;
    const write = (PRIORITY, MESSAGE, age = 0) => {
      const record = {
        __CURSOR: String(++written),
        __REALTIME_TIMESTAMP: `${watch.clock.now() - age}000`,
        PRIORITY,
        MESSAGE,
      };
      appendFileSync(join(folder.dir, "entries"), `${JSON.stringify(record)}\n`);
    };
    return { ...watch, write };
  }

  test("each read goes on from the cursor, and takes the level from the priority or the text", async () => {
    const { glance, write } = journal(FROM_CURSOR);
    write("3", "long ago", 3_600_000);
    write("6", "just now");
    expect(await glance()).toMatchObject({ lines: { value: 1 }, errors: { value: 0 } });
    write("3", "broken");
    write("6", "fine");
    write("6", [...Buffer.from("\x1b[31mERROR\x1b[0m on standard output")]);
    write("6", "    at go (a.js:1:1)");
    expect(await glance(60)).toMatchObject({ lines: { value: 3 }, errors: { value: 2 } });
    expect((await glance(60)).lines.value).toBe(0);
  });

  test("a record too long to read is counted once", async () => {
    const { glance, write } = journal(`${FROM_CURSOR}; echo "-- cursor: $(wc -l < entries | tr -d ' ')"`);
    write("6", "started", 3_600_000);
    await glance();
    write("6", "x".repeat(100_000));
    expect([(await glance(60)).lines.value, (await glance(60)).lines.value]).toEqual([1, 0]);
  });

  test("a unit that the journal does not know is not taken for a quiet one", async () => {
    await expect(journal("exit 1").glance()).rejects.toThrow("no line for --unit=api");
  });

  test("a journal that may not be read is not taken for a quiet one", async () => {
    const { glance } = journal(
      'echo "Hint: You are currently not seeing messages from other users and the system." >&2',
    );
    await expect(glance()).rejects.toMatchObject({
      kind: "credential",
      message: expect.stringContaining("systemd-journal"),
    });
  });
});
