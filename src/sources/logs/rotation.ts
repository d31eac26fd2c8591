import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { basename, dirname, join, parse } from "node:path";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { z } from "zod";
import { errorCode } from "../../core/errors.js";

const logFile = z.object({ path: z.string(), inode: z.string(), size: z.number(), modified: z.number() });
export type LogFile = z.output<typeof logFile>;

export const cursor = logFile.extend({
  offset: z.number(),
  skipping: z.boolean(),
  /** A hash of the first `headLength` bytes. It finds the content again in a copy, and tells when an inode is reused. */
  head: z.string(),
  headLength: z.number(),
  /** For a file that was rotated out of the pattern: when it last grew. */
  retired: z.number().optional(),
});
export type Cursor = z.output<typeof cursor>;

export const HEAD_BYTES = 1024;
const CHUNK_BYTES = 128 * 1024;
const COPIES_TRIED = 8;

export const isGzip = ({ path }: LogFile) => path.endsWith(".gz");
export const isArchive = (path: string) => /\.(gz|bz2|xz|zst|zip|lz4)$/.test(path);

export function cursorAt(file: LogFile, offset: number): Cursor {
  return { ...file, offset, skipping: false, head: "", headLength: 0 };
}

/** Those of `paths` that are ordinary files now. */
export async function describeFiles(paths: string[]): Promise<LogFile[]> {
  const describe = async (path: string): Promise<LogFile[]> => {
    try {
      const stats = await stat(path, { bigint: true });
      const file = {
        path,
        inode: `${stats.dev}:${stats.ino}`,
        size: Number(stats.size),
        modified: Number(stats.mtimeMs),
      };
      return stats.isFile() ? [file] : [];
    } catch (error) {
      if (errorCode(error) === "ENOENT") return [];
      throw error;
    }
  };
  // A link and its target are one file.
  return [...new Map((await Promise.all(paths.map(describe))).flat().map((file) => [file.inode, file])).values()];
}

/** A file's content from `start`, up to `end` or the size that it had. Gzip yields empty chunks on its way to `start`. */
export async function* contentOf(file: LogFile, start: number, end = file.size): AsyncGenerator<Buffer> {
  if (!isGzip(file)) {
    if (start < end) yield* createReadStream(file.path, { start, end: end - 1, highWaterMark: CHUNK_BYTES });
    return;
  }
  let position = 0;
  const unpacked = pipeline(createReadStream(file.path), createGunzip({ chunkSize: CHUNK_BYTES }), () => {});
  for await (const chunk of unpacked as AsyncIterable<Buffer>) {
    yield chunk.subarray(Math.max(0, start - position));
    position += chunk.length;
  }
}

export async function hashOfHead(file: LogFile, length: number): Promise<string> {
  const hash = createHash("sha256");
  let left = length;
  for await (const chunk of contentOf(file, 0, length)) {
    hash.update(chunk.subarray(0, left));
    left -= chunk.length;
    if (left <= 0) break;
  }
  return hash.digest("base64url").slice(0, 16);
}

async function startsAlike(known: Cursor, file: LogFile): Promise<boolean> {
  try {
    return known.headLength > 0 && (await hashOfHead(file, known.headLength)) === known.head;
  } catch (error) {
    // It was moved on or is half packed.
    if (/^(ENOENT|Z_)/.test(errorCode(error) ?? "")) return false;
    throw error;
  }
}

async function continues(known: Cursor, file: LogFile): Promise<boolean> {
  if (file.inode !== known.inode || file.size < (isGzip(file) ? 0 : known.offset)) return false;
  if (known.headLength === 0 || (file.size === known.size && file.modified === known.modified)) return true;
  return startsAlike(known, file);
}

const stemOf = (path: string) => parse(basename(path).replace(/([._-]\d+)*(\.gz)?$/, "")).name;

async function neighbours({ path }: LogFile): Promise<LogFile[]> {
  const names = await readdir(dirname(path)).catch((): string[] => []);
  const related = names.filter(
    (name) =>
      name.startsWith(stemOf(path)) &&
      (!isArchive(name) || (name.endsWith(".gz") && !names.includes(parse(name).name))),
  );
  const files = await describeFiles(related.map((name) => join(dirname(path), name)));
  return files.sort((a, b) => b.modified - a.modified);
}

export interface Step {
  cursor: Cursor;
  file: LogFile;
}

/** Pairs each cursor with the file that holds its content now, and gives new files a cursor. */
export async function followRotation(cursors: Cursor[], live: LogFile[]): Promise<{ steps: Step[]; lost: Cursor[] }> {
  const steps = new Map<string, Step>();
  const liveByInode = new Map(live.map((file) => [file.inode, file]));
  const isFree = (file: LogFile) => !steps.has(file.inode);
  const claim = (cursor: Cursor, file: LogFile) => steps.set(file.inode, { cursor, file });
  const moved: { cursor: Cursor; near: LogFile[] }[] = [];
  const lost: Cursor[] = [];

  for (const cursor of cursors) {
    const same = liveByInode.get(cursor.inode);
    if (same && (await continues(cursor, same))) claim(cursor, same);
    else moved.push({ cursor, near: await neighbours(cursor) });
  }
  const copied: typeof moved = [];
  for (const { cursor, near } of moved) {
    const renamed = near.find((file) => file.inode === cursor.inode);
    if (renamed && (await continues(cursor, renamed))) claim(cursor, renamed);
    else copied.push({ cursor, near });
  }
  for (const { cursor, near } of copied) {
    const candidates = near.filter((file) => isFree(file) && (isGzip(file) || file.size >= cursor.offset));
    const copy = await findAsync(candidates.slice(0, COPIES_TRIED), (file) => startsAlike(cursor, file));
    if (copy) claim(cursor, copy);
    else lost.push(cursor);
  }
  // Rotated more than once since the last read: the generations in between were never seen.
  for (const { cursor, near } of moved.filter(({ cursor }) => cursor.retired === undefined && !lost.includes(cursor))) {
    const since = [...steps.values()].find((step) => step.cursor === cursor)?.file.modified ?? Infinity;
    const isGeneration = ({ path }: LogFile) =>
      path.startsWith(cursor.path) && /^[._-]\d/.test(path.slice(cursor.path.length));
    for (const file of near)
      if (isFree(file) && isGeneration(file) && file.modified > since) claim(cursorAt(file, 0), file);
  }
  for (const file of live.filter(isFree)) {
    // A copy that is seen before its original is truncated is left until then.
    const originals = [...steps.values()].filter(
      (step) => file.path.startsWith(step.file.path) && file.size <= step.file.size,
    );
    if (!(await findAsync(originals, (step) => startsAlike(step.cursor, file)))) claim(cursorAt(file, 0), file);
  }
  return { steps: [...steps.values()], lost };
}

async function findAsync<T>(items: T[], test: (item: T) => Promise<boolean>): Promise<T | undefined> {
  for (const item of items) if (await test(item)) return item;
  return undefined;
}
