import { readFileSync } from "node:fs";
import { WebSocketServer } from "ws";
import { parse } from "yaml";
import { serve } from "./serve.js";
import { brokenLimits } from "./slack.js";

const manifest = parse(readFileSync(new URL("../../docs/slack-app-manifest.yaml", import.meta.url), "utf8"));
const SCOPES = {
  "chat.postMessage": "chat:write",
  "conversations.info": "channels:read",
  "users.info": "users:read",
  "files.getUploadURLExternal": "files:write",
  "files.completeUploadExternal": "files:write",
};
export const [OPERATOR, COLLEAGUE, STRANGER, BOT] = ["U0OPERATOR", "U0COLLEAGUE", "U0STRANGER", "U0BOT"];
const NAMES = { [OPERATOR]: "Night Operator", [COLLEAGUE]: "Day Operator" };

/** All that a message shows, as one text. */
export const shown = ({ text, blocks }) =>
  blocks
    ?.flatMap((block) =>
      [block.text, ...(block.fields ?? []), ...(block.elements ?? [])].flatMap((each) =>
        typeof each?.text === "string" ? each.text : [],
      ),
    )
    .join("\n") ?? text;

/**
 * Slack's Web API and Socket Mode, for an app made from the shipped manifest. `interfere(method, args)` may return a
 * response, or a promise that never settles. Each event goes to one socket, and comes again until it is acknowledged.
 */
export async function startSlackApp() {
  const sockets = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  await new Promise((resolve) => sockets.once("listening", resolve));
  const [tickets, uploads, waiting] = [new Set(), new Map(), new Map()];
  let serial = 0;
  const nextTs = () => `${Math.floor(Date.now() / 1000)}.${String(++serial).padStart(6, "0")}`;
  const no = (error) => ({ ok: false, error });
  const refuse = (error, reason = error) => (app.violations.push(reason), no(error));
  const written = [];
  const isThread = (channel, ts) =>
    [...app.messages, ...written].some((each) => each.ts === ts && each.channel === channel && !each.thread_ts);

  const methods = {
    "auth.test": () => ({ user_id: BOT }),
    "users.info": ({ user }) => (NAMES[user] ? { user: { id: user, real_name: NAMES[user] } } : no("user_not_found")),
    "conversations.info": ({ channel }) => ({
      channel: { id: channel, name: "ops", is_member: app.joined.includes(channel) },
    }),
    "apps.connections.open"() {
      tickets.add(`/${++serial}`);
      return { url: `ws://127.0.0.1:${sockets.address().port}/${serial}` };
    },
    "chat.postMessage"(args) {
      if (!app.joined.includes(args.channel)) return no("not_in_channel");
      const message = { ...args, blocks: args.blocks && JSON.parse(args.blocks), ts: nextTs() };
      if (!message.text) return refuse("no_text");
      const broken = [...brokenLimits(message)];
      if (broken.length > 0) return refuse("invalid_blocks", broken.join("; "));
      if (args.thread_ts && !isThread(args.channel, args.thread_ts)) return no("thread_not_found");
      app.messages.push(message);
      void deliver(eventOf({ ...message, user: BOT, bot_id: "B0BOT" }));
      return { channel: args.channel, ts: message.ts };
    },
    "files.getUploadURLExternal"({ filename, length }) {
      const id = `F${++serial}`;
      uploads.set(id, { filename, length: Number(length) });
      return { file_id: id, upload_url: `${server.url}/upload/${id}` };
    },
    "files.completeUploadExternal"({ files, channel_id, thread_ts }) {
      const upload = uploads.get(JSON.parse(files)[0].id);
      if (upload?.bytes?.length !== upload?.length) return refuse("file_not_found");
      if (!isThread(channel_id, thread_ts)) return refuse("thread_not_found");
      app.files.push({ ...upload, thread_ts });
      return { files: JSON.parse(files) };
    },
  };

  const server = await serve(async ({ url, headers, body, bytes }) => {
    const [, area, method] = url.pathname.split("/");
    if (area === "upload") {
      const form = await new Response(bytes, { headers }).formData();
      uploads.get(method).bytes = Buffer.from(await form.get("body").arrayBuffer());
      return { body: "OK" };
    }
    const args = Object.fromEntries(new URLSearchParams(body));
    app.calls.push(method);
    const interference = await app.interfere?.(method, args);
    if (interference) return interference;
    if (!methods[method]) return { body: refuse("unknown_method", method) };
    if (headers["content-type"] !== "application/x-www-form-urlencoded") return { body: refuse("invalid_post_type") };
    const token = method === "apps.connections.open" ? app.appToken : app.botToken;
    if (headers.authorization !== `Bearer ${token}`) return { body: no("invalid_auth") };
    if (SCOPES[method] && !manifest.oauth_config.scopes.bot.includes(SCOPES[method]))
      return { body: refuse("missing_scope") };
    return { body: { ok: true, ...methods[method](args) } };
  });

  sockets.on("connection", (socket, { url }) => {
    if (!tickets.delete(url)) return socket.close();
    socket.on("message", (data) => {
      const id = JSON.parse(data.toString()).envelope_id;
      waiting.get(id)?.acknowledged();
      waiting.delete(id);
    });
    socket.send(JSON.stringify({ type: "hello" }));
    for (const { envelope } of waiting.values()) socket.send(envelope);
  });

  /** Resolves to the event, once it is acknowledged. */
  function deliver(event) {
    const envelope_id = `envelope-${++serial}`;
    const envelope = JSON.stringify({ ...event, envelope_id });
    [...sockets.clients].at(-1)?.send(envelope);
    return new Promise((resolve) => waiting.set(envelope_id, { envelope, acknowledged: () => resolve(event) }));
  }
  const eventOf = (event) => ({
    type: "events_api",
    payload: {
      type: "event_callback",
      authorizations: [{ user_id: BOT, is_bot: true }],
      event: { type: "message", ...event },
    },
  });

  const app = {
    botToken: "xoxb-1-stand-in-bot-token",
    appToken: "xapp-1-stand-in-app-token",
    joined: ["C0OPS", "C0QUIET", "C0DUTIES"],
    messages: [],
    files: [],
    calls: [],
    violations: [],
    interfere: undefined,
    sockets: sockets.clients,
    deliver,
    settings: (more = {}) => ({
      type: "slack",
      bot_token: app.botToken,
      channel: "C0OPS",
      api_url: `${server.url}/api/`,
      ...more,
    }),
    listening: (more = {}) => app.settings({ app_token: app.appToken, allow: [OPERATOR, COLLEAGUE], ...more }),
    /** A person writes `typed`, under the message `under` or at the top. */
    write(user, typed, under?, more = {}) {
      const text = typed.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
      const event = {
        user,
        text,
        channel: under?.channel ?? "C0OPS",
        ts: nextTs(),
        thread_ts: under?.thread_ts ?? under?.ts,
        ...more,
      };
      written.push(event);
      return deliver(eventOf(event));
    },
    press(user, label, message) {
      const button = message.blocks
        .find(({ type }) => type === "actions")
        .elements.find(({ text }) => text.text === label);
      const payload = {
        type: "block_actions",
        user: { id: user },
        channel: { id: message.channel },
        message,
        actions: [{ ...button, action_ts: nextTs() }],
      };
      return deliver({ type: "interactive", payload });
    },
    refresh() {
      for (const socket of sockets.clients)
        socket.send(JSON.stringify({ type: "disconnect", reason: "refresh_requested" }));
    },
    async close() {
      for (const socket of sockets.clients) socket.terminate();
      sockets.close();
      await server.close();
    },
  };
  return app;
}
