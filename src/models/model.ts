import type { Message, MessageCreateParamsNonStreaming } from "@anthropic-ai/sdk/resources/messages";
import { Failure } from "../core/errors.js";

export type ModelRequest = MessageCreateParamsNonStreaming;
export type ModelReply = Pick<Message, "content" | "stop_reason" | "usage"> & Partial<Pick<Message, "stop_details">>;

/** The way to a model. Both methods throw a Failure, of kind `credential` when only the operator can mend it. */
export interface ModelApi {
  send(request: ModelRequest, signal: AbortSignal): Promise<ModelReply>;
  /** Proves the key and the model's id. It costs no tokens. */
  check(model: string, signal: AbortSignal): Promise<unknown>;
}

/** The text that a reply ends on. A refusal or a cut-off answer throws, although it came with HTTP 200. */
export function finalText({ content, stop_reason: reason, stop_details: details }: ModelReply): string {
  if (reason === "refusal") throw new Failure(`the model refused (${details?.category ?? "no category"})`);
  if (reason === "max_tokens") throw new Failure("the model's answer was cut off");
  if (reason !== "end_turn") throw new Failure(`the model stopped without an answer (${reason})`);
  return content.findLast((block) => block.type === "text")?.text ?? "";
}
