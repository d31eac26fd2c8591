import { withDeadline } from "../core/clock.js";
import { MINUTE } from "../core/duration.js";
import { Failure, isRejection } from "../core/errors.js";
import type { Verdict } from "../core/verdict.js";
import { tidyVerdict } from "../judge/contract.js";
import { allowance } from "../models/budget.js";
import { noSpend } from "../models/prices.js";
import type { Look } from "./look.js";
import type { Shift, Sight } from "./shift.js";
import { nameResolver, situationOf } from "./situation.js";
import type { EventState } from "./state.js";

export const CHEAP_PASS_DEADLINE = MINUTE;

/** Step 4, on the latest snapshot: a tick that had to queue does not judge an old one. */
export async function cheapPass(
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
    const verdict = await withDeadline(clock, CHEAP_PASS_DEADLINE, assess, shift.signal);
    look.verdict = tidyVerdict(verdict, resolveName, setup.redact);
  } catch (error) {
    look.failure = { kind: isRejection(error) ? "rejected" : "other", reason: shift.explain(error) };
  }
  return look;
}
