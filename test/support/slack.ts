import { serve } from "./serve.js";

const PATH = "/services/T0000TEST/B0000TEST/standInWebhookSecret0000";

/**
 * A Slack incoming webhook with no socket. `interfere(request)` may return a response, or a promise that never settles.
 * `onAccepted(payload)` runs once a message is kept and before the answer, which it may replace or hold up likewise.
 */
export function slack() {
  const api = { path: PATH, messages: [], violations: [], interfere: undefined, onAccepted: undefined, handle };

  function refuse(code, reason) {
    api.violations.push(reason);
    return { status: 400, headers: {}, body: code };
  }

  async function handle(request) {
    const interference = await api.interfere?.(request);
    if (interference) return interference;
    if (new URL(request.url).pathname !== PATH) return { status: 404, headers: {}, body: "no_service" };
    const payload = request.method === "POST" ? parsed(request.body) : undefined;
    if (!payload) return refuse("invalid_payload", "the request is not a POST of JSON");
    if (!payload.text && !payload.blocks?.length) return refuse("no_text", "there is neither text nor a block");
    const broken = [...brokenLimits(payload)];
    if (broken.length > 0) return refuse("invalid_blocks", broken.join("; "));
    api.messages.push(payload);
    const replaced = await api.onAccepted?.(payload);
    return replaced?.status ? replaced : { status: 200, headers: {}, body: "ok" };
  }

  return api;
}

export async function startSlack() {
  const api = slack();
  const server = await serve(api.handle);
  return Object.assign(api, server, { url: server.url + PATH });
}

function parsed(body) {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}

export function* brokenLimits({ text = "", blocks = [] }) {
  if (text.length > 40_000) yield "text: over 40,000 characters, where Slack cuts it";
  if (blocks.length > 50) yield "blocks: more than 50";
  const ids = blocks.flatMap((block) => block.block_id ?? []);
  if (new Set(ids).size < ids.length || ids.some((id) => id.length > 255)) yield "block_id: repeated or too long";
  for (const [index, block] of blocks.entries()) yield* blockLimits(block, `blocks.${index}`);
}

function* blockLimits({ type, text, fields, elements }, path) {
  if (type === "header") {
    if (text?.type !== "plain_text") yield `${path}: a header takes plain_text`;
    yield* textLimits(text, 150, path);
  } else if (type === "section") {
    if (text || !fields) yield* textLimits(text, 3000, path);
    if (fields) yield* countLimits(fields, 10, `${path}.fields`);
    for (const field of fields ?? []) yield* textLimits(field, 2000, `${path}.fields`);
  } else if (type === "context") {
    yield* countLimits(elements, 10, path);
    for (const element of elements ?? []) if (element.type !== "image") yield* textLimits(element, 3000, path);
  } else if (type === "actions") {
    yield* countLimits(elements, 25, path);
    for (const element of elements ?? []) yield* textLimits(element.text, 75, path);
    if (new Set(elements?.map(({ action_id }) => action_id)).size < elements?.length)
      yield `${path}: repeated action_id`;
  } else if (!["divider", "image", "rich_text"].includes(type)) {
    yield `${path}: ${type} is not a block type`;
  }
}

function* countLimits(items, most, path) {
  if (!items?.length || items.length > most) yield `${path}: needs 1 to ${most} items`;
}

function* textLimits(object, most, path) {
  if (!["plain_text", "mrkdwn"].includes(object?.type)) return yield `${path}: needs a text object`;
  if (!object.text?.length || object.text.length > most) yield `${path}: text needs 1 to ${most} characters`;
  const foreign = object.type === "mrkdwn" ? "emoji" : "verbatim";
  if (foreign in object) yield `${path}: ${object.type} takes no ${foreign}`;
}
