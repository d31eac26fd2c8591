import type { Shift } from "../shift.js";
import { currentTrouble } from "../state.js";
import { type Condition, DOCTOR } from "./condition.js";

export function witnessing({ setup, outlook, state }: Shift): Condition[] {
  const { witness, discovered, discoveryFailure } = outlook;
  const { patience, heartbeats } = setup;
  const conditions: Condition[] = [];
  if (!heartbeats.witness) return conditions;
  const unreadable = typeof witness === "object";
  const nothingFound = discovered === 0 || discoveryFailure !== undefined;
  // Only a discovery that finds an event, or a witness that is seen to be stale, clears the gap.
  const stillWitnessed = witness === true || (unreadable && currentTrouble(state, "witness:gap") !== undefined);
  if (nothingFound && stillWitnessed) {
    conditions.push({
      key: "witness:gap",
      headline: "production has a live event that is not being watched",
      reason: "Production is pinging the witness, yet discovery finds nothing live.",
      remedy: "Check discover in onshift.yaml against what production lists.",
      patience: patience.witness,
      eclipsed: unreadable || discoveryFailure !== undefined,
      recovery: "discovery and the witness agree again",
    });
  }
  if (unreadable && !heartbeats.witness.optional) {
    const { reason, rejected } = witness;
    conditions.push({
      key: "witness",
      headline: "the witness cannot be read",
      reason,
      remedy: DOCTOR,
      patience: patience.impaired,
      eclipsed: rejected,
      recovery: "the witness can be read again",
    });
  }
  if (witness === false && discovered > 0 && setup.discovery && !discoveryFailure) {
    const reason = "Discovery finds a live event, yet production is not pinging the witness.";
    conditions.push({
      key: "witness:silent",
      headline: "the witness is silent",
      reason,
      patience: patience.witness,
      mild: true,
    });
  }
  return conditions;
}
