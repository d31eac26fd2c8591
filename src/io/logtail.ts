import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { z } from "zod";
import { type Clock, sleep, withDeadline } from "../core/clock.js";
import { backOff } from "../core/concurrency.js";
import { SECOND } from "../core/duration.js";
import { describeError, Failure } from "../core/errors.js";
import { httpUrl } from "../core/schema.js";
import { requestText } from "./http.js";

export const betterStackSettings = z.strictObject({
  token: z.string().trim().min(1).describe("The source token."),
  endpoint: httpUrl.describe("The source's ingesting host, as a URL."),
});

export type BetterStackSettings = z.output<typeof betterStackSettings>;

/** Lines beyond this many are dropped at once, so that an outage cannot fill the memory. */
export const MOST_WAITING = 2000;
const SEND_DEADLINE = 10 * SECOND;
const RETRY = { attempts: 4, first: SECOND, longest: 10 * SECOND };
/** How long the last lines may take when the process ends. */
const LAST_CHANCE = SECOND;

export interface ShipperParts {
  clock: Clock;
  /** Called for each line, with the reason if it was dropped. */
  onOutcome: (failure?: string) => void;
}

/** Sends log lines to Better Stack. Nobody waits for it, and it never throws. */
export class LogShipper {
  private readonly client: ReturnType<LogShipper["open"]>;
  private readonly waiting = new Set<Promise<void>>();
  private readonly abandon = new AbortController();
  private failing = false;

  constructor(
    readonly settings: BetterStackSettings,
    private readonly parts: ShipperParts,
  ) {
    this.client = this.open();
    this.client.catch(() => {});
  }

  send(level: string, message: string, fields: Record<string, unknown>): void {
    const { clock, onOutcome } = this.parts;
    if (this.waiting.size >= MOST_WAITING) return onOutcome("too many lines are waiting");
    const context = { ...fields, dt: new Date(clock.now()) };
    const line: Promise<void> = this.client
      .then((client) => client.log(message, level, context))
      .then(
        () => onOutcome(),
        (error: unknown) => onOutcome(describeError(error)),
      )
      .finally(() => this.waiting.delete(line));
    this.waiting.add(line);
  }

  /** An endpoint that is known to be down is not waited for at all. */
  async close(): Promise<void> {
    const client = await this.client.catch(() => undefined);
    const giveUp = () => this.abandon.abort(new Failure("the log was closed before they could be sent"));
    const cancel = this.parts.clock.after(this.failing ? 0 : LAST_CHANCE, giveUp);
    await Promise.all([client?.flush(), ...this.waiting]);
    cancel();
  }

  private async open() {
    const { Logtail } = await import("@logtail/node");
    const { token, endpoint } = this.settings;
    const client = new Logtail(token, {
      endpoint,
      throwExceptions: true,
      captureStackContext: false,
      retryCount: 0,
      burstProtectionMax: 0,
      syncMax: 1,
      syncQueuedMax: MOST_WAITING,
    });
    // The library's own requests and retries cannot be cancelled, and would keep a stopping process alive.
    client.setSync(async (lines) => {
      if (lines.length > 0) await this.post(await promisify(gzip)(client["encodeAsMsgpack"](lines)));
      return lines;
    });
    return client;
  }

  private async post(body: Buffer): Promise<void> {
    const { clock } = this.parts;
    const { token, endpoint: url } = this.settings;
    const headers = {
      authorization: `Bearer ${token}`,
      "content-type": "application/msgpack",
      "content-encoding": "gzip",
    };
    const attempt = (signal: AbortSignal) => requestText({ url, method: "POST", headers, body, signal });
    for (let attempts = 1; ; attempts++) {
      try {
        await withDeadline(clock, SEND_DEADLINE, attempt, this.abandon.signal);
        this.failing = false;
        return;
      } catch (error) {
        this.failing = true;
        const worthRetrying = error instanceof Failure && error.kind === "transient" && !this.abandon.signal.aborted;
        if (!worthRetrying || attempts === RETRY.attempts) throw error;
        await sleep(clock, backOff(attempts, RETRY.first, RETRY.longest), this.abandon.signal);
      }
    }
  }
}
