import { Failure } from "../../src/core/errors.js";
import { seededRandom } from "../../src/core/random.js";
import { calmVerdict } from "./anthropic.js";
import { createWorld, failing, never } from "./world-parts.js";

const MINUTE = 60_000;
/** The reasoning check's grace of 10 minutes, after a last good tick, and this simulation's own step. */
const BOUND = 13 * MINUTE;
/** After any fault, how long its pages, retries and heartbeats may take to die down. */
const AFTERMATH = 12 * MINUTE;
const SOURCES = ["results", "poller", "db"];
const rejecting = failing("HTTP 401", { kind: "credential" });

/**
 * Runs the real watch through random faults and returns every breach of its two promises: while it is blind, mute or
 * not judging a live event, somebody is told within a bound; and with nothing wrong, nobody is.
 */
export async function simulate({ seed, days, alter }) {
  const random = seededRandom(seed);
  const pick = (options) => options[Math.floor(random() * options.length)];
  const truth: any = { incident: undefined, incidents: [], erratic: false, down: false, lastVerdict: 0 };
  const judge = (world, part) => ({
    name: "scripted",
    check: part("check", () => {}),
    ...scriptedJudge(truth, world, part, random),
  });
  const world = createWorld({ forget: true, witness: true, judge, alter });
  const breaches = [];
  const tally = { faults: 0, outages: 0, incidents: 0, calmMinutes: 0 };
  const now = () => world.trueTime();
  const breach = (what) => breaches.push(`seed ${seed}, ${new Date(now()).toISOString()}: ${what}`);

  const breaking = (parts, fault) => () => {
    for (const part of parts) world.faults[part] = fault;
    return () => parts.forEach((part) => delete world.faults[part]);
  };
  const anyHow = () => pick([failing(), never, rejecting]);
  const faults = [
    () => breaking(["model"], anyHow())(),
    breaking(["model", "check"], rejecting),
    () => breaking(SOURCES, anyHow())(),
    () => breaking([pick(SOURCES)], anyHow())(),
    () => breaking(["discovery"], anyHow())(),
    () => breaking(["ops"], pick([failing(), never, rejecting, failing("HTTP 429", { retryAfterMs: 90_000 })]))(),
    () => breaking(["healthchecks"], pick([failing(), never]))(),
    () => breaking(["saveState", "append", "saveRecord", "saveHistory"], pick([failing("ENOSPC"), never]))(),
    () => breaking([...SOURCES, "discovery", "model", "check", "ops", "healthchecks"], failing("ENETUNREACH"))(),
    () => ((truth.erratic = true), () => (truth.erratic = false)),
    () => {
      world.kill();
      truth.down = true;
      return async () => {
        truth.down = false;
        await world.restart();
      };
    },
  ];

  const active = new Set<{ until: number; mend: () => unknown }>();
  let lastFault = Number.NEGATIVE_INFINITY;
  let outage: { since: number; what: string; told: boolean } | undefined;
  let [nextChange, races, seen] = [0, 0, 0];
  const open = new Set();
  await world.start();

  for (let minute = 0; minute < days * 1440; minute++) {
    for (const fault of active) if (now() >= fault.until && active.delete(fault)) await fault.mend();
    if (random() < (active.size > 0 ? 1 / 60 : 1 / 240) && !truth.down) {
      active.add({ mend: pick(faults)(), until: now() + pick([1, 3, 8, 20, 45, 180]) * MINUTE });
      tally.faults++;
    }
    if (now() >= nextChange && !truth.incident) {
      world.live = world.live.length > 0 ? [] : [`race-${++races}`];
      nextChange = now() + (30 + random() * 600) * MINUTE;
    }
    if (world.live.length > 0) world.witness.receive({ kind: "success", rid: null, method: "POST" });
    if (truth.incident && now() >= truth.incident.until) truth.incident = undefined;
    const rested = now() - (truth.incidents.at(-1)?.until ?? 0) > 60 * MINUTE;
    if (rested && world.live.length > 0 && random() < 1 / 200) {
      truth.incident = {
        id: `${world.live[0]}/incident-${++tally.incidents}`,
        until: now() + 30 * MINUTE,
        verdicts: 0,
      };
      truth.incidents.push(truth.incident);
    }

    // Neither a jump of the clock nor a restart between glances is anything wrong.
    await world.clock.advance(MINUTE / 4);
    if (random() < 1 / 1500) world.clock.jump(pick([-86_400_000, -3_600_000, -90_000, 90_000, 3_600_000]));
    if (random() < 1 / 500 && !truth.down && !world.watch.state.glance.running) await world.restart();
    await world.clock.advance((3 * MINUTE) / 4);
    if (active.size > 0) lastFault = now();

    const arrived = world.sends.slice(seen).flatMap(({ messages }) => messages);
    seen = world.sends.length;
    for (const { key, kind, phase, topic } of arrived) {
      if (topic === "watch" && kind === "page") open.add(key);
      if (phase === "resolve") open.delete(key);
    }
    const silent = [world.alive, world.reasoning].filter((check) => check.status() === "down");

    const what = failureOf(world, truth, now());
    if (!what) outage = undefined;
    else if (outage?.what !== what) outage = { since: now(), what, told: false };
    if (outage && !outage.told && (silent.length > 0 || open.size > 0))
      [outage.told, tally.outages] = [true, tally.outages + 1];
    if (outage && !outage.told && now() - outage.since > BOUND) {
      breach(`${outage.what}, and nobody was told`);
      outage.told = true;
    }

    if (now() - lastFault > AFTERMATH) {
      tally.calmMinutes++;
      if (silent.length > 0) breach(`${silent[0].name} is down with nothing wrong`);
      for (const { key, kind } of arrived) {
        if (kind === "page" && key !== truth.incident?.id) breach(`${key} paged with nothing wrong`);
      }
    }
  }

  for (const { mend } of active) await mend();
  await world.pass("30m");
  for (const { id, verdicts, erratic } of truth.incidents) {
    const reports = world
      .messages()
      .filter(({ key, phase, headline }) => key === id && (phase === "open" || headline.startsWith("Late")));
    if (verdicts >= 3 && !erratic && reports.length === 0)
      breach(`${id} was judged ${verdicts} times and never reported`);
  }
  return { breaches, ...tally };
}

/** What the watch cannot do at this moment, going by the world and never by the watch's own state. */
function failureOf({ faults, live, sends }, truth, now) {
  if (truth.down) return "the process is down";
  if (faults.discovery) return "it cannot discover";
  if (live.length === 0) return undefined;
  if (SOURCES.every((source) => faults[source])) return "it is blind";
  const unreported =
    truth.incident?.verdicts >= 2 &&
    !sends.some(({ messages }) => messages.some(({ key }) => key === truth.incident.id));
  if (faults.ops && unreported && !truth.incident.erratic) return "it is mute";
  return faults.model || now - truth.lastVerdict > 6 * MINUTE ? "a live event is not being judged" : undefined;
}

function scriptedJudge(truth, world, part, random) {
  const alert = (key, signals) => ({
    key,
    title: key,
    reasoning: "",
    suggested_fix: "",
    signals,
    current: true,
    material: true,
    reraise: false,
    covered_by: null,
    severity: "warning",
  });
  function answer({ event }) {
    const { incident } = truth;
    if (truth.erratic && incident) incident.erratic = true;
    const roll = truth.erratic ? random() : 1;
    if (roll < 0.2) throw new Failure("the verdict was malformed twice");
    if (roll < 0.4) return { ...calmVerdict, assessment: "cannot_assess" };
    truth.lastVerdict = world.trueTime();
    if (roll < 0.6) return { ...calmVerdict, needs_deep_look: true, next_wake_seconds: (random() - 0.5) * 1e6 };
    if (roll < 0.9)
      return { ...calmVerdict, alerts: [alert(`whim-${roll}`, ["results.age_s", "results.finishers", "made.up"])] };
    if (!incident?.id.startsWith(`${event.id}/`)) return calmVerdict;
    // Signals that cannot be read corroborate nothing, and a kill with a full disk loses what was in memory.
    if (world.faults.results || world.faults.poller || world.faults.saveState) incident.erratic = true;
    return {
      ...calmVerdict,
      assessment: "incident",
      next_wake_seconds: 60,
      alerts: [alert(incident.id.split("/")[1], ["results.age_s", "poller.polls"])],
    };
  }
  return {
    assess: part("model", (situation) => {
      const verdict = answer(situation);
      if (verdict.assessment === "incident") truth.incident.verdicts++;
      return verdict;
    }),
    investigate: part("model", answer),
  };
}
