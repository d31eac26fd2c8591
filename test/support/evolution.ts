import { serve } from "./serve.js";

export const PHONE = "447700900123";
export const OTHER_PHONE = "447700900999";
export const GROUP = "120363000000000001@g.us";

/**
 * Evolution API with two instances. As a worst case, one that is not `open` still answers 201, and its message goes
 * to `lost`. `interfere(action, payload)` may answer first.
 */
export async function startEvolution(chat = PHONE) {
  const [key, secret] = ["standInEvolutionKey", "standInInboundSecret"];
  const api = { states: { main: "open", spare: "open" }, messages: [], lost: [], interfere: undefined };
  let lastId = 0;
  const server = await serve(async ({ method, url, headers, body }) => {
    const [, , action, instance] = url.pathname.split("/");
    if (headers.apikey !== key) return { status: 401, body: { error: "Unauthorized" } };
    if (!(instance in api.states)) return { status: 404, body: { error: "Not Found" } };
    if (method === "GET" && action === "connectionState")
      return { body: { instance: { instanceName: instance, state: api.states[instance] } } };
    const payload = JSON.parse(body);
    const interference = await api.interfere?.(action, payload);
    if (interference) return interference;
    const complete = { sendText: payload.text, sendMedia: payload.mediatype && payload.media }[action];
    if (typeof payload.number !== "string" || !complete) return { status: 400, body: { error: "Bad Request" } };
    const id = `SENT${++lastId}`;
    (api.states[instance] === "open" ? api.messages : api.lost).push({ ...payload, instance, id });
    return { status: 201, body: { key: { id, fromMe: true }, status: "PENDING" } };
  });
  const spare = await serve(() => ({}));
  const { port } = spare;
  await spare.close();

  function event(text, { under, from = PHONE, key: more = {}, ...data } = {}) {
    const jid = `${from}@s.whatsapp.net`;
    const place = chat === GROUP ? { remoteJid: GROUP, participant: jid } : { remoteJid: jid };
    return {
      event: "messages.upsert",
      instance: "main",
      data: {
        key: { id: `HEARD${++lastId}`, fromMe: false, ...place, ...more },
        pushName: "Operator",
        message: { conversation: text },
        contextInfo: under ? { stanzaId: under.id } : null,
        messageTimestamp: Math.floor(Date.now() / 1000),
        ...data,
      },
    };
  }
  /** Calls onshift's webhook. Gives the status, or undefined while nothing listens. */
  const deliver = (content, headers = { "x-onshift-secret": secret }) =>
    fetch(`http://127.0.0.1:${port}/`, {
      method: "POST",
      headers,
      body: typeof content === "string" ? content : JSON.stringify(content),
    }).then(
      ({ status }) => status,
      () => undefined,
    );
  const settings = {
    type: "whatsapp",
    url: server.url,
    api_key: key,
    instance: "main",
    fallback: "spare",
    chat,
    allow: [`+${PHONE}`],
    listen: { port, secret },
  };
  return Object.assign(api, server, { settings, event, deliver });
}
