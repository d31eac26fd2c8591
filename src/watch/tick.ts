import { cheapPass } from "./cheap-pass.js";
import { deepLook, reasonToLookDeeper } from "./deep-look.js";
import { readAnswers } from "./instructions.js";
import { decide } from "./look.js";
import { applyOutcome } from "./outcome.js";
import type { Shift } from "./shift.js";
import { countFailure, type EventState } from "./state.js";

/** Steps 4 to 7 for one event, which has one tick at a time. True for a valid verdict, on record. It never throws. */
export async function tick(shift: Shift, owner: EventState, trigger: string): Promise<boolean> {
  const sight = shift.sights.get(owner.event.id);
  if (!sight || sight.ticking) return false;
  sight.ticking = true;
  const started = shift.clock.monotonic();
  try {
    // 4. Cheap pass.
    const look = await shift.inTurn.cheapPass(() => cheapPass(shift, owner, sight, trigger));
    if (look.verdict?.alerts.length) await readAnswers(shift);

    // 5. Deep look.
    const why = reasonToLookDeeper(shift, look);
    if (why) {
      await shift.inTurn.deepLook(() => deepLook(shift, look, why));
      await readAnswers(shift);
    }
    if (shift.signal.aborted) return false;

    // 6. Gate. No await comes between it and the changes that follow from it.
    const decisions = decide(shift, look);

    // 7. Commit, and then deliver: from memory, if the write failed.
    const record = applyOutcome(shift, look, decisions);
    const saved = shift.write("snapshots", () => shift.store.saveRecord(record, look.setup.manual));
    const committed = await shift.commit();
    shift.observe({ type: "tick", ms: shift.clock.monotonic() - started, record });
    shift.deliver();
    await saved;
    return committed && !owner.failure;
  } catch (error) {
    // A fault of our own. The event counts as unjudged, and is tried again.
    countFailure(owner, { kind: "other", reason: shift.explain(error) });
    if (owner.look) owner.look.lookedSince = shift.clock.now();
    return false;
  } finally {
    sight.ticking = false;
  }
}
