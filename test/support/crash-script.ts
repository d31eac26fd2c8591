import { rmSync } from "node:fs";
import { join } from "node:path";
import { alertOn } from "./rig.js";

/**
 * Incidents that follow one another on each signal. A step is taken when the watch's stored state shows the one before,
 * never from what Slack has heard, so `due` is what Slack must hear whatever became of the messages.
 */
export function incidentScript(rig, values) {
  const due: string[] = [];
  const alerts = new Map();
  const script = { due, alerts, acknowledged: 0, ending: false, advance };
  let state;
  let opened = 0;

  function* until(holds) {
    while (!holds()) yield;
  }

  /** One in three is over at once, one lasts until its page has left, and one is acknowledged and then gets worse. */
  function* incident(signal, number) {
    const key = `fault-${number}`;
    const status = () => state?.events.shop?.findings.find((finding) => finding.key === key)?.status;
    const queued = () => state.outbox.parcels.some(({ message }) => message.key === `shop/${key}`);
    const file = `acknowledgements/${key}.md`;
    values[signal] = 1;
    alerts.set(signal, alertOn(signal, key));
    due.push(`page ${key}`, `recovery ${key}`);
    yield* until(() => status() === "paged");
    if (number % 3 > 0) yield* until(() => !queued() || script.ending);
    if (number % 3 === 2 && !queued()) {
      rig.save(file, `---\nfinding: shop/${key}\nreraise_when: front.${signal} > 1\nfor: 0s\n---\nKnown.\n`);
      yield* until(() => status() === "acknowledged");
      script.acknowledged++;
      yield;
      yield;
      values[signal] = 2;
      due.push(`re-raise ${key}`);
      yield* until(() => status() === "paged");
      yield;
    }
    values[signal] = 0;
    alerts.delete(signal);
    yield* until(() => status() === undefined);
    rmSync(join(rig.dir, file), { force: true });
  }

  const lanes = Object.keys(values).map(function* (signal) {
    while (!script.ending) yield* incident(signal, opened++);
  });

  /** True once `ending` is set and every incident is over. */
  function advance() {
    state = rig.state();
    return lanes.map((lane) => lane.next().done).every(Boolean);
  }

  return script;
}

/** What one line of a Slack message tells. A late notice stands for a page and its recovery. */
export function factsIn(headline) {
  const subject = /fault-\d+/.exec(headline)?.[0] ?? (/glance/.test(headline) ? "glance" : undefined);
  if (!subject) return /off shift/.test(headline) ? [] : [`unexpected: ${headline}`];
  const opening = `${/re-raised/.test(headline) ? "re-raise" : "page"} ${subject}`;
  if (headline.includes("Late notice")) return [opening, `recovery ${subject}`];
  return [/recovered|finish again/.test(headline) ? `recovery ${subject}` : opening];
}
