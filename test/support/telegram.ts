import { EventEmitter, once } from "node:events";
import { serve } from "./serve.js";

export const OPERATOR = { id: 1001, is_bot: false, first_name: "Operator" };
export const STRANGER = { id: 2002, is_bot: false, first_name: "Operator" };

export const telegramRefusal = (status, description, parameters) => ({
  status,
  body: { ok: false, error_code: status, description, parameters },
});

/** The Bot API for one bot in one group. `interfere(method, payload)` may answer first. */
export async function startTelegram() {
  const token = "123456:standInTelegramToken";
  const chat = { id: -100500, type: "supergroup" };
  const me = { id: 123456, is_bot: true, first_name: "onshift", username: "onshift_bot" };
  const changes = new EventEmitter();
  const api = {
    token,
    messages: [],
    uploads: [],
    answered: [],
    violations: [],
    pending: [],
    webhook: "",
    interfere: undefined,
  };
  let [lastId, poller] = [0, 0];
  const ok = (result) => ({ body: { ok: true, result } });
  const fresh = () => ({ message_id: ++lastId, date: Math.floor(Date.now() / 1000), chat });
  function refuse(reason) {
    api.violations.push(reason);
    return telegramRefusal(400, `Bad Request: ${reason}`);
  }
  const upload = (method) => (payload) => {
    api.uploads.push({ ...payload, method, ...fresh() });
    return ok({ message_id: lastId });
  };

  const methods = {
    getMe: () => ok(me),
    getChat: () => ok(chat),
    getWebhookInfo: () => ok({ url: api.webhook }),
    sendPhoto: upload("sendPhoto"),
    sendDocument: upload("sendDocument"),
    answerCallbackQuery: ({ callback_query_id: id }) => ok(api.answered.push(id) > 0),
    sendMessage(payload) {
      const { text = "", reply_markup: markup } = payload;
      if (!text.trim() || text.length > 4096 || !text.isWellFormed()) return refuse("text needs 1 to 4096 characters");
      const sizes = markup?.inline_keyboard.flat().map(({ callback_data: data }) => Buffer.byteLength(data)) ?? [];
      if (sizes.some((size) => size < 1 || size > 64)) return refuse("BUTTON_DATA_INVALID");
      api.messages.push({ ...payload, ...fresh() });
      return ok(api.messages.at(-1));
    },
    async getUpdates({ offset = 0, timeout = 0 }) {
      if (api.webhook) return telegramRefusal(409, "Conflict: can't use getUpdates method while webhook is active");
      const turn = ++poller;
      changes.emit("change");
      api.pending = api.pending.filter(({ update_id: id }) => id >= offset);
      if (api.pending.length === 0)
        await once(changes, "change", { signal: AbortSignal.timeout(timeout * 1000) }).catch(() => {});
      return turn === poller
        ? ok(api.pending)
        : telegramRefusal(409, "Conflict: terminated by other getUpdates request");
    },
  };

  const server = await serve(async ({ url, body, headers }) => {
    const [, bot, method] = url.pathname.split("/");
    if (bot !== `bot${token}`) return telegramRefusal(401, "Unauthorized");
    const payload = headers["content-type"].startsWith("multipart/")
      ? { chat_id: /name="chat_id"\r\n\r\n(.*)/.exec(body)?.[1], form: body }
      : JSON.parse(body);
    const interference = await api.interfere?.(method, payload);
    if (interference) return interference;
    if (/^send|^getChat/.test(method) && String(payload.chat_id) !== String(chat.id))
      return telegramRefusal(400, "Bad Request: chat not found");
    return methods[method]?.(payload) ?? telegramRefusal(404, "Not Found");
  });

  /** Queues an update, and returns its content so that it can be delivered again. */
  function deliver(content) {
    api.pending.push({ ...content, update_id: ++lastId });
    changes.emit("change");
    return content;
  }
  return Object.assign(api, server, {
    settings: { type: "telegram", token, chat: chat.id, api_url: server.url, allow: [OPERATOR.id] },
    deliver,
    write: (text, { under, from = OPERATOR, as = "message", ...more } = {}) =>
      deliver({ [as]: { ...fresh(), from, text, reply_to_message: under, ...more } }),
    press(message, label, from = OPERATOR) {
      const { callback_data: data } = message.reply_markup.inline_keyboard.flat().find(({ text }) => text === label);
      return deliver({ callback_query: { id: `q${++lastId}`, from, message, data } });
    },
  });
}
