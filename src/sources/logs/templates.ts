import { z } from "zod";
import { LIMITS } from "../../core/limits.js";
import type { Redact } from "../../core/redact.js";
import { type Entry, LEVELS, redacted, sampleOf } from "./entry.js";

export const template = z.object({
  id: z.number(),
  level: z.enum(LEVELS),
  words: z.string(),
  sample: z.string(),
  /** When a completed read first held it. Zero for those that were learned as usual. */
  first: z.number().optional(),
  last: z.number(),
  /** In how many reads it was seen, and about the longest time between two of them. */
  reads: z.number(),
  gap: z.number(),
});
export type Template = z.output<typeof template>;

export const TEMPLATE_REACH = 400;
const MOST_WORDS = 14;
const CACHED_SHAPES = 5000;

/** A token with a digit, or a character of paths and addresses, is a value. Also valid in RE2. */
export const VALUE = String.raw`[\w.%+~#-]*[\d/@\\][\w.%+~#/@\\-]*`;
const TOKEN = /[\w.%+~#/@\\\u00c0-\uffff-]+(?:=(?:"[^"]*"|\[[^\]]*\]|[^\s,;)\]]*))?|(?<!\w)'[^']{0,80}'/g;
const NOT_A_WORD = /^[^a-z\u00c0-\uffff]|[\d/@\\=]|.{80}/i;
const BOILERPLATE =
  /^(?:info|debug|warn|warning|error|(?:trace|span|request)_?id|mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|[ap]m)$/i;
/** Lines that differ in one of these are never the same kind, however alike the rest is. */
const TROUBLE =
  /fail|error$|exception$|refus|denied|reject|timeout|^timed$|unable|cannot|invalid|unavailable|unreachable|kill|deadlock|corrupt|exhaust|exceed|^(?:not|no|down|full|lost|reset)$/i;
const EXCEPTION_NAME = /\w(?:Error|Exception)$/;
const ERRNO = /^E[A-Z]{4,}$/;

/** The words of a message that are likely to be its author's, without the values that were filled in. */
function shapeOf(message: string): string {
  const words: string[] = [];
  for (const token of message.slice(0, TEMPLATE_REACH).match(TOKEN) ?? []) {
    if (NOT_A_WORD.test(token) || BOILERPLATE.test(token)) continue;
    // A framework's long preamble is the same for every exception.
    if (words.length < MOST_WORDS || EXCEPTION_NAME.test(token)) words.push(token);
  }
  return words.join(" ");
}

interface Features {
  words: Set<string>;
  trouble: string;
}

function featuresOf(shape: string): Features {
  const words = new Set(shape.split(" "));
  return { words, trouble: [...words].filter((word) => TROUBLE.test(word) || ERRNO.test(word)).join(" ") };
}

/** Masking cannot tell a name from a word, so shapes that share most of their words are one template. */
const ALIKE = 0.66;

function likeness(a: Features, b: Features): number {
  if (a.trouble !== b.trouble) return 0;
  let shared = 0;
  for (const word of a.words) if (b.words.has(word)) shared++;
  return shared / Math.max(a.words.size, b.words.size);
}

/** Sorts the entries of one read into a bounded list of templates, which it extends in place. */
export class TemplateMatcher {
  private readonly byShape = new Map<string, Template | undefined>();
  private readonly features = new Map<Template, Features>();
  private readonly inUse = new Set<Template>();

  constructor(
    private readonly known: { templates: Template[]; nextId: number },
    private readonly redact: Redact,
  ) {}

  /** Undefined when this read alone has filled the level with templates. */
  match({ level, message }: Pick<Entry, "level" | "message">): Template | undefined {
    const key = `${level} ${shapeOf(message)}`;
    if (this.byShape.has(key)) return this.byShape.get(key);
    // Templates are stored, so they are made of redacted text. That is too slow to do for every line.
    const shape = shapeOf(redacted(message, this.redact));
    const peers = this.known.templates.filter((each) => each.level === level);
    const found = this.closest(shape, peers) ?? this.create({ level, words: shape }, peers);
    if (found && !this.inUse.has(found)) {
      this.inUse.add(found);
      found.sample = sampleOf(message, level, this.redact);
    }
    if (this.byShape.size >= CACHED_SHAPES) this.byShape.clear();
    this.byShape.set(key, found);
    return found;
  }

  private closest(shape: string, peers: Template[]): Template | undefined {
    let best = peers.find((each) => each.words === shape);
    if (best) return best;
    const own = featuresOf(shape);
    let bestLikeness = ALIKE;
    for (const peer of peers) {
      const features = this.features.get(peer) ?? featuresOf(peer.words);
      this.features.set(peer, features);
      const score = likeness(own, features);
      if (score > bestLikeness) [best, bestLikeness] = [peer, score];
    }
    return best;
  }

  private create(kind: Pick<Template, "level" | "words">, peers: Template[]): Template | undefined {
    const { templates } = this.known;
    if (peers.length >= LIMITS.logTemplatesPerLevel) {
      // One-offs make room first, so that a flood of them does not push out a nightly job's lines.
      const [stalest] = peers
        .filter((each) => !this.inUse.has(each))
        .sort((a, b) => Number(a.reads > 1) - Number(b.reads > 1) || a.last - b.last);
      if (!stalest) return undefined;
      templates.splice(templates.indexOf(stalest), 1);
    }
    const created = { ...kind, id: this.known.nextId++, sample: "", last: 0, reads: 0, gap: 0 };
    templates.push(created);
    return created;
  }
}
