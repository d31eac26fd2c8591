import { z } from "zod";
import { MINUTE, SECOND } from "../core/duration.js";
import { Failure, refusal } from "../core/errors.js";
import { httpUrl, parsedText } from "../core/schema.js";
import { clip, oneLine, printable } from "../core/text.js";
import { type HttpResponse, request, statusFailure, succeeded, urlBelow } from "./http.js";
import { parseJson } from "./json.js";

export const githubAccess = {
  token: z.string().trim().min(1, "is empty").describe("A GitHub token."),
  api_url: httpUrl.default("https://api.github.com").describe("For GitHub Enterprise Server: https://HOST/api/v3."),
};

export const repositoryName = parsedText((typed) => {
  const name = typed
    .trim()
    .replace(/^(https?:\/\/[^/]+\/|git@[^:]+:|github\.com\/)/i, "")
    .replace(/(\.git)?\/?$/, "");
  if (!/^[\w-]+\/(?!\.+$)[\w.-]+$/.test(name)) throw new Error("must be owner/name, such as acme/shop");
  return name;
});

type Query = Record<string, string>;

const MOST_PAGES = 100;
const LONGEST_TITLE = 200;
/** With both fences at their longest, this is still under GitHub's 65,536 for a body. */
const LONGEST_BLOCK = 20_000;

/** GitHub's REST API, for one piece of work with one deadline. Paths start with a slash. */
export class GitHub {
  constructor(
    private readonly access: { token: string; api_url: string },
    private readonly signal: AbortSignal,
  ) {}

  async call<T>(method: string, path: string, { query, body }: { query?: Query; body?: unknown } = {}): Promise<T> {
    const { text } = await this.send(method, this.url(path, query), body);
    return (text ? parseJson(text) : {}) as T;
  }

  /** Every item of a listing. Only the query of a `Link` is taken, so that the token goes nowhere else. */
  async *list<T>(path: string, query: Query = {}): AsyncGenerator<T> {
    const url = this.url(path, { ...query, per_page: "100" });
    for (let page = 0; page < MOST_PAGES; page++) {
      const { text, header } = await this.send("GET", url);
      const items = parseJson(text);
      if (!Array.isArray(items)) throw refusal("the answer is not a list. Check api_url");
      yield* items as T[];
      const next = /<([^<>]+)>;\s*rel="next"/.exec(header("link") ?? "")?.[1];
      if (!next) return;
      url.search = new URL(next, url).search;
    }
    throw refusal(`the listing is over the limit of ${MOST_PAGES} pages`);
  }

  async find<T>(path: string, query: Query, wanted: (item: T) => boolean | Promise<boolean>): Promise<T | undefined> {
    for await (const item of this.list<T>(path, query)) if (await wanted(item)) return item;
    return undefined;
  }

  private url(path: string, query?: Query): URL {
    return urlBelow(this.access.api_url, path.slice(1), query);
  }

  private async send(method: string, url: URL, body?: unknown): Promise<HttpResponse> {
    const headers = {
      accept: "application/vnd.github+json",
      authorization: `Bearer ${this.access.token}`,
      "content-type": "application/json",
    };
    const response = await request({ url, method, headers, body: JSON.stringify(body), signal: this.signal });
    if (succeeded(response)) return response;
    throw failureOf(response);
  }
}

/** A rate limit can answer 403, and a repository that the token cannot see answers 404. */
function failureOf(response: HttpResponse): Failure {
  const { status, header, text } = response;
  const failure = statusFailure(response);
  const spent = header("x-ratelimit-remaining") === "0";
  if ([403, 429].includes(status) && (spent || header("retry-after") || /rate limit/i.test(text))) {
    const untilReset = Number(header("x-ratelimit-reset")) * SECOND - Date.parse(header("date") ?? "");
    const retryAfterMs = failure.retryAfterMs ?? (spent && untilReset >= 0 ? untilReset + SECOND : MINUTE);
    return new Failure("GitHub's rate limit is reached", { status, retryAfterMs });
  }
  return [404, 410].includes(status) ? new Failure(failure.message, { kind: "credential", status }) : failure;
}

/** In a code block nothing is a mention, a reference, an image or HTML. No text can close its fence. */
export function codeBlock(text: string): string {
  const content = clip(printable(text), LONGEST_BLOCK);
  const longest = (content.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}text\n${content}\n${fence}`;
}

/** A title has no escapes, so a space of no width breaks up what would be a mention or a reference. */
export function plainTitle(text: string): string {
  return clip(oneLine(text).replace(/[@#]|\bGH-(?=\d)/gi, "$&\u200b"), LONGEST_TITLE);
}
