import { z } from "zod";
import { withDeadline } from "../core/clock.js";
import { describeError, errorCode } from "../core/errors.js";
import type { WatchedEvent } from "../core/event.js";
import { flag, httpUrl, text } from "../core/schema.js";
import { type HttpRequest, request, requestJson, requestText } from "../io/http.js";
import type { Observation } from "../signals/observation.js";
import { pickAll, pickedSignal } from "./pick.js";
import {
  type CallContext,
  type Discoverer,
  declareSignals,
  type Placement,
  type ReadContext,
  type Source,
  signalMap,
  sourceSettings,
} from "./source.js";
import { fillEach, fillTemplate, inHeader, inJsonString, inUrl } from "./template.js";

export const headers = z.record(z.string(), text).optional().describe("Sent with every request.");

export const httpConnection = z.strictObject({
  type: z.literal("http"),
  url: httpUrl.describe("May hold {{event.field}}."),
  method: z.enum(["get", "post", "head"]).default("get").describe("The HTTP method."),
  headers,
  body: z.string().optional().describe("JSON text, for a POST that only reads."),
  check_url: httpUrl.optional().describe("Fetched to prove the credential, also when nothing is live."),
});

export const httpSettings = httpConnection
  .extend({
    ...sourceSettings,
    probe: flag
      .default(false)
      .describe("Observe `status` and `latency_ms`, whatever the answer. Implied by no signals."),
    signals: signalMap(pickedSignal).default({}).describe("Picked from the JSON answer."),
  })
  .refine(({ probe, signals }) => !probe || Object.keys(signals).length === 0, {
    path: ["probe"],
    error: "a probe reads no body, so it has no signals of its own. Remove probe or signals",
  });

type Connection = z.output<typeof httpConnection>;
type Settings = z.output<typeof httpSettings>;

/** These say that the watcher's own network is down, and nothing about the target. */
const OWN_NETWORK_DOWN = new Set(["ENETUNREACH", "ENETDOWN", "EAI_AGAIN"]);

export function httpSource(settings: Settings, { name }: Placement): Source {
  const origin = `${settings.method} ${originOf(settings)}`;
  const check = credentialCheck(settings);
  if (Object.keys(settings.signals).length === 0) return { ...probe(settings, name, origin), check };
  const signals = declareSignals(name, settings, () => origin);
  return {
    signals,
    check,
    async read({ event, signal, clock }) {
      const data = await requestJson(requestFor(settings, event, signal));
      return pickAll(signals, data, clock.now());
    },
  };
}

export function httpDiscoverer(connection: Connection): Discoverer {
  return {
    list: ({ signal }) => requestJson(requestFor(connection, undefined, signal)),
    check: credentialCheck(connection),
  };
}

function probe(settings: Settings, name: string, origin: string): Source {
  const signals = {
    status: { about: "HTTP status of the probe; 0 is no answer", evidence: true },
    latency_ms: { about: "Milliseconds until the probe's answer began", evidence: true },
  };
  async function observe({ event, signal, clock }: ReadContext): Promise<[Observation, Observation]> {
    const asked = { ...requestFor(settings, event, signal), headersOnly: true };
    const started = clock.monotonic();
    try {
      // It gives up just before the source's deadline, so that a hang is an observation too.
      const { status } = await withDeadline(
        clock,
        settings.timeout * 0.9,
        (own) => request({ ...asked, signal: own }),
        signal,
      );
      return [status, Math.round(clock.monotonic() - started)];
    } catch (error) {
      if (signal.aborted || OWN_NETWORK_DOWN.has(errorCode(error) ?? "")) throw error;
      const unanswered = describeError(error);
      return [
        { unanswered, value: 0 },
        { unanswered, value: null },
      ];
    }
  }
  return {
    signals: declareSignals(name, { origin: settings.origin, signals }, () => origin),
    async read(context) {
      const [status, latency] = await observe(context);
      return new Map([
        [`${name}.status`, status],
        [`${name}.latency_ms`, latency],
      ]);
    },
  };
}

/** Two sources that make the same request make one measurement. */
function originOf({ url, body }: Connection): string {
  return body ? `${url} ${body}` : url;
}

function credentialCheck({ check_url: url, headers }: Connection): Source["check"] {
  if (!url) return undefined;
  return ({ signal }: CallContext) => requestText({ url, headers, signal });
}

function requestFor(connection: Connection, event: WatchedEvent | undefined, signal: AbortSignal): HttpRequest {
  const body = connection.body && fillTemplate(connection.body, event, inJsonString);
  return {
    url: fillTemplate(connection.url, event, inUrl),
    method: connection.method.toUpperCase(),
    headers: {
      ...(body ? { "content-type": "application/json" } : {}),
      ...fillEach(connection.headers, event, inHeader),
    },
    body,
    signal,
  };
}
