import { apiError } from "./anthropic.js";
import { serve } from "./serve.js";

/** The Messages API as Claude Code uses it: streamed. Each of `turns` is a text, `[tool, input]`, or `{ http }`. */
export async function startStreamingModel(turns, key = "sk-ant-test-key") {
  const calls = [];
  const server = await serve(({ url, headers, body }) => {
    if (headers.authorization !== `Bearer ${key}`) return apiError(401, "authentication_error", "invalid API key");
    if (url.pathname !== "/v1/messages") return apiError(404, "not_found_error", url.pathname);
    const request = JSON.parse(body);
    const index = calls.push(request) - 1;
    const turn = turns[Math.min(index, turns.length - 1)];
    if (turn.http) return turn.http;
    const [block, delta] = Array.isArray(turn)
      ? [
          { type: "tool_use", id: `toolu_${index}`, name: turn[0], input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(turn[1]) },
        ]
      : [
          { type: "text", text: "" },
          { type: "text_delta", text: turn },
        ];
    const usage = { input_tokens: 10_000, output_tokens: 1 };
    const events = [
      {
        type: "message_start",
        message: { id: `msg_${index}`, type: "message", role: "assistant", model: request.model, content: [], usage },
      },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      {
        type: "message_delta",
        delta: { stop_reason: Array.isArray(turn) ? "tool_use" : "end_turn" },
        usage: { input_tokens: null, output_tokens: 1000 },
      },
      { type: "message_stop" },
    ];
    return {
      headers: { "content-type": "text/event-stream" },
      body: events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""),
    };
  });
  return { ...server, key, calls };
}
