import { shortHash } from "../../core/hash.js";
import { applicable, whyUncheckable } from "../../findings/standing.js";
import type { Shift } from "../shift.js";
import type { EventState } from "../state.js";
import type { Condition } from "./condition.js";

/** Each is keyed by what is wrong, so that a second bad edit is reported too. */
export function badEdits(shift: Shift, live: EventState[]): Condition[] {
  const { configProblem, acknowledgements } = shift.outlook;
  const mild = (headline: string, reason: string, key = shortHash(reason)): Condition => ({
    key: `edit:${key}`,
    headline,
    reason: shift.setup.redact(reason),
    mild: true,
  });
  const conditions = [...acknowledgements.problems.values()].map((reason) =>
    mild("an acknowledgement is malformed, and suppresses nothing", reason),
  );
  if (configProblem)
    conditions.push(mild("an edit cannot be used, and the last good version stays in force", configProblem));
  if (acknowledgements.acknowledgements.length === 0) return conditions;
  for (const owner of live) {
    const scope = shift.scopeOf(owner);
    for (const acknowledgement of applicable(scope)) {
      const why = whyUncheckable(scope, acknowledgement);
      const { file, hash } = acknowledgement;
      if (why)
        conditions.push(mild("an acknowledgement cannot be checked, and suppresses nothing", `${file}: ${why}`, hash));
    }
  }
  return conditions;
}
