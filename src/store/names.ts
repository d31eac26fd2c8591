import { shortHash } from "../core/hash.js";
import { slug } from "../core/text.js";

/** A file name for an id from outside. Ids that differ get names that differ, also where case is ignored. */
export function fileNameFor(id: string): string {
  return /^[a-z\d][a-z\d_-]{0,59}$/.test(id) ? id : `${slug(id).slice(0, 40) || "x"}.${shortHash(id)}`;
}
