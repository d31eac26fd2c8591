import { serve } from "./serve.js";

/** Events API v2. `woken` has a summary for each new alert; `loseAnswer` takes an event but answers 500. */
export async function startPagerDuty() {
  const key = "standInPagerDutyRoutingKey000000";
  const api = { open: new Map(), woken: [], loseAnswer: false };
  const server = await serve(({ method, url, body, bytes }) => {
    if (method !== "POST" || url.pathname !== "/v2/enqueue") return { status: 404 };
    const { routing_key, event_action: action, dedup_key: id, payload } = JSON.parse(body);
    if (routing_key !== key) return { status: 400, body: "Invalid routing key" };
    const described =
      payload?.summary?.length <= 1024 &&
      payload.source &&
      ["critical", "error", "warning", "info"].includes(payload.severity);
    if (
      bytes.length > 512_000 ||
      !(id?.length <= 255) ||
      !(action === "resolve" || (action === "trigger" && described))
    )
      return { status: 400, body: { status: "invalid event" } };
    if (action === "resolve") api.open.delete(id);
    else if (!api.open.has(id)) api.woken.push(api.open.set(id, payload).get(id).summary);
    return api.loseAnswer ? { status: 500 } : { status: 202, body: { status: "success", dedup_key: id } };
  });
  return Object.assign(api, server, { settings: { type: "pagerduty", routing_key: key, api_url: server.url } });
}
