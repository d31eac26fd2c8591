import { stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { describeError, InputError } from "../core/errors.js";
import { ifExists, listNames, readUserFile } from "./files.js";

export interface ParsedFolder<T> {
  items: T[];
  /** Why each file that cannot be used cannot, by its name. */
  problems: Map<string, string>;
}

/**
 * Reads a folder of Markdown files that users write, as it is now. A file is parsed again only when it, or the
 * `context` that parsing depends on, has changed.
 */
export function folderReader<T, Context>(
  folder: string,
  limit: number,
  parse: (file: string, text: string, context: Context) => T,
): (context: Context) => Promise<ParsedFolder<T>> {
  type Parsed = { stamp: string; context: Context } & ({ item: T } | { problem: string });
  let known = new Map<string, Parsed>();

  async function load(name: string, context: Context): Promise<Parsed | undefined> {
    const path = join(folder, name);
    const file = `${basename(folder)}/${name}`;
    let stamp = "";
    try {
      const stats = await ifExists(stat(path));
      if (!stats?.isFile()) return undefined;
      stamp = [stats.ino, stats.size, stats.ctimeMs].join();
      const before = known.get(name);
      if (before?.stamp === stamp && before.context === context) return before;
      return { stamp, context, item: parse(file, await readUserFile(path, file, limit), context) };
    } catch (error) {
      if (error instanceof InputError) return { stamp, context, problem: error.message };
      return { stamp: "", context, problem: `${file}: ${describeError(error)}` };
    }
  }

  return async (context) => {
    const names = (await listNames(folder)).filter(
      (name) => /\.(md|markdown|txt)$/i.test(name) && !/^readme\./i.test(name),
    );
    const loaded = await Promise.all(names.map(async (name) => [name, await load(name, context)] as const));
    known = new Map(loaded.flatMap(([name, parsed]) => (parsed ? [[name, parsed]] : [])));
    const read: ParsedFolder<T> = { items: [], problems: new Map() };
    for (const [name, parsed] of known) {
      if ("item" in parsed) read.items.push(parsed.item);
      else read.problems.set(name, parsed.problem);
    }
    return read;
  };
}
