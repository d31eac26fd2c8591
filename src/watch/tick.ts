import { withDeadline } from "../core/clock.js";
import { MINUTE } from "../core/duration.js";
import { Failure, isRejection } from "../core/errors.js";
import type { Verdict } from "../core/verdict.js";
import { tidyVerdict } from "../judge/contract.js";
import { allowance } from "../models/budget.js";
import { noSpend } from "../models/prices.js";
import { deepLook, reasonToLookDeeper } from "./deep-look.js";
import { decide, type Look } from "./look.js";
import { readAnswers } from "./observe.js";
import { applyOutcome } from "./outcome.js";
import type { Shift, Sight } from "./shift.js";
import { nameResolver, situationOf } from "./situation.js";
import type { EventState } from "./state.js";

export const CHEAP_PASS_DEADLINE = MINUTE;

/** Steps 4 to 7 for one event. True when it ends in a valid verdict, on record. It never throws. */
export async function tick(shift: Shift, owner: EventState, trigger: string): Promise<boolean> {
  const sight = shift.sights.get(owner.event.id);
  if (!sight || sight.ticking) return false;
  sight.ticking = true;
  const started = shift.clock.monotonic();
  try {
    const look = await shift.inTurn.cheapPass(() => cheapPass(shift, owner, sight, trigger));
    if (look.verdict?.alerts.length) await readAnswers(shift);
    const why = reasonToLookDeeper(shift, look);
    if (why) await shift.inTurn.deepLook(() => deepLook(shift, look, why));
    if (why) await readAnswers(shift);
    if (shift.signal.aborted) return false;

    // No await comes between the gate and the changes that follow from it.
    const record = applyOutcome(shift, look, decide(shift, look));
    const saved = shift.write("snapshots", () => shift.store.saveRecord(record, look.setup.manual));
    const committed = await shift.commit();
    shift.observe({ type: "tick", ms: shift.clock.monotonic() - started, record });
    shift.deliver();
    await saved;
    return committed && !owner.failure;
  } catch (error) {
    // A fault of our own. The event stays due, and counts as unjudged.
    const { count = 0, failingSince = shift.clock.now() } = owner.failure ?? {};
    owner.failure = { reason: shift.explain(error), kind: "other", count: count + 1, failingSince };
    if (owner.look) owner.look.lookedSince = shift.clock.now();
    return false;
  } finally {
    sight.ticking = false;
  }
}

/** Step 4, on the latest snapshot: a tick that had to queue does not judge an old one. */
async function cheapPass(
  shift: Shift,
  owner: EventState,
  { history, snapshot }: Sight,
  trigger: string,
): Promise<Look> {
  if (!snapshot) throw new Failure("there is no snapshot to judge");
  const { setup, clock } = shift;
  const situation = situationOf(shift, owner, history, snapshot);
  const look: Look = {
    owner,
    setup,
    trigger,
    situation,
    history,
    readings: snapshot.readings,
    spend: noSpend(),
    began: snapshot.monotonic,
  };
  history.markLook();
  owner.summons = undefined;

  const account = allowance(shift.account("cheap"), look.spend);
  if (snapshot.blind) return { ...look, failure: { kind: "blind", reason: "no source could be read" } };
  if (account.left() <= 0) return { ...look, failure: { kind: "budget", reason: "the day's budget is spent" } };
  try {
    const resolveName = nameResolver(look.readings);
    const assess = (signal: AbortSignal): Promise<Verdict> =>
      setup.judge.assess(situation, { account, signal, resolveName });
    look.verdict = tidyVerdict(
      await withDeadline(clock, CHEAP_PASS_DEADLINE, assess, shift.signal),
      resolveName,
      setup.redact,
    );
  } catch (error) {
    look.failure = { kind: isRejection(error) ? "rejected" : "other", reason: shift.explain(error) };
  }
  return look;
}
