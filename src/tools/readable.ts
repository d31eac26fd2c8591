import { realpath } from "node:fs/promises";
import { basename, isAbsolute, relative, resolve, sep } from "node:path";

/** Never shown to a model, wherever they are: secrets, the watch's state, and git's own files. */
export const OFF_LIMITS = [
  ".env*",
  "*.env",
  ".onshift",
  ".git",
  ".ssh",
  ".aws",
  ".kube",
  ".netrc",
  ".npmrc",
  ".pgpass",
  ".git-credentials",
  "id_rsa*",
  "id_ecdsa*",
  "id_ed25519*",
  "*.pem",
  "*.key",
  "*.p12",
  "*.tfstate*",
];

const FORBIDDEN_NAME = new RegExp(
  `^(${OFF_LIMITS.map((glob) => glob.replaceAll(".", "\\.").replaceAll("*", ".*")).join("|")})$`,
  "i",
);

export function isOffLimits(path: string): boolean {
  return path.split(/[\\/]/).some((name) => FORBIDDEN_NAME.test(name));
}

/** The folders that a model may read. It knows each by its last name, so that no path of the machine is shown. */
export class Readable {
  readonly roots = new Map<string, string>();

  /** `secrets` are files that must stay closed whatever they are called, such as the target of a linked `.env`. */
  constructor(
    folders: string[],
    private readonly secrets: string[] = [],
  ) {
    for (const folder of folders) {
      const name = basename(folder) || "root";
      this.roots.set(this.roots.has(name) ? `${name}-${this.roots.size + 1}` : name, folder);
    }
  }

  /** The real path behind `wiki/runbook.md`. Throws unless, with every link followed, it is readable. */
  async locate(path: string): Promise<string> {
    const [first = "", ...rest] = path.replace(/^(\.{0,2}\/)+/, "").split("/");
    const [only] = this.roots.size === 1 ? this.roots.values() : [];
    const named = this.roots.get(first);
    const root = named ?? only;
    if (!root) throw new Error(`A path starts with one of: ${[...this.roots.keys()].join(", ")}.`);
    const real = await realpath(named ? resolve(root, ...rest) : resolve(root, path)).catch(() => undefined);
    if (!real || isOffLimits(path) || !(await this.allows(real)))
      throw new Error(`${path} does not exist or may not be read.`);
    return real;
  }

  /** The secret files at or below a real folder, relative to it. */
  async secretsBelow(folder: string): Promise<string[]> {
    const paths = await Promise.all(this.secrets.map((secret) => realpath(secret).catch(() => secret)));
    return paths.flatMap((path) => inside(folder, path) ?? []);
  }

  async allows(real: string): Promise<boolean> {
    const contains = async (folder: string) => inside(await realpath(folder).catch(() => folder), real);
    if ((await Promise.all(this.secrets.map(contains))).some((path) => path !== undefined)) return false;
    return (await Promise.all([...this.roots.values()].map(contains))).some(
      (path) => path !== undefined && !isOffLimits(path),
    );
  }
}

function inside(folder: string, path: string): string | undefined {
  const below = relative(folder, path);
  return below.split(sep)[0] === ".." || isAbsolute(below) ? undefined : below;
}
