import type { FetchFunction, IncomingWebhookSendArguments } from "@slack/webhook";
import { z } from "zod";
import { Failure } from "../core/errors.js";
import { httpUrl, parsedText } from "../core/schema.js";
import { type HttpResponse, request, statusFailure } from "../io/http.js";
import { channelSettings, type Transport } from "./channel.js";
import { SLACK_BATCH, type SlackPayload, slackPayload, slackPlainPayload } from "./slack-blocks.js";

/** Slack notifies by id and not by name, so a name is refused rather than sent as text that wakes nobody. */
const mention = parsedText((typed) =>
  typed
    .split(/[\s,]+/)
    .filter(Boolean)
    .map((word) => {
      const name = word.replace(/^<?[@!]?(subteam\^)?|>$/g, "");
      if (/^(here|channel|everyone)$/i.test(name)) return `<!${name.toLowerCase()}>`;
      if (/^[UW][A-Z\d]{2,}$/.test(name)) return `<@${name}>`;
      if (/^S[A-Z\d]{2,}$/.test(name)) return `<!subteam^${name}>`;
      throw new Error(`Slack cannot notify "${word}". Use here, channel, or a member id such as U012ABCDEF`);
    })
    .join(" "),
);

export const slackSettings = z.strictObject({
  type: z.literal("slack"),
  webhook_url: httpUrl.describe("An incoming webhook's URL."),
  mention: mention.optional().describe("Added to pages: here, channel, or a member or group id."),
  ...channelSettings,
});

export function slackTransport({ webhook_url: url }: z.output<typeof slackSettings>): Transport {
  return {
    batch: SLACK_BATCH,
    async send(messages, { mention, signal }) {
      try {
        await post(url, slackPayload(messages, mention), signal);
      } catch (error) {
        if (!(error instanceof Failure) || error.status !== 400) throw error;
        await post(url, slackPlainPayload(messages, mention), signal);
      }
    },
  };
}

async function post(url: string, payload: SlackPayload, signal: AbortSignal): Promise<void> {
  const { IncomingWebhook } = await import("@slack/webhook");
  // The library's errors drop Retry-After and can quote the URL, so the outcome is read from the exchange itself.
  let exchange: Promise<HttpResponse> | undefined;
  const fetch: FetchFunction = async (target, init) => {
    exchange = request({ url: target, method: "POST", headers: init?.headers, body: init?.body as string, signal });
    const { status, text } = await exchange;
    return new Response(text || null, { status });
  };
  const refused = await new IncomingWebhook(url, { fetch }).send(payload as IncomingWebhookSendArguments).then(
    () => undefined,
    (error: unknown) => error,
  );
  if (!exchange) throw refused;
  const response = await exchange;
  if (response.status === 200 && response.text.trim() === "ok") return;
  const failure = statusFailure(response);
  const gone = response.status === 404 || response.status === 410 || response.text === "invalid_token";
  throw gone ? new Failure(failure.message, { kind: "credential" }) : failure;
}
