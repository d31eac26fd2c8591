import type { Condition } from "./conditions/condition.js";
import { badEdits } from "./conditions/edits.js";
import { hostConditions } from "./conditions/host.js";
import { rejections } from "./conditions/rejections.js";
import { seeing, sourceFailures } from "./conditions/seeing.js";
import { speaking } from "./conditions/speaking.js";
import { thinking } from "./conditions/thinking.js";
import { witnessing } from "./conditions/witnessing.js";
import { working } from "./conditions/working.js";
import type { Shift } from "./shift.js";
import { isLive } from "./state.js";

/** Everything that is wrong with the watch at this moment. Lingering events count for nothing here. */
export function currentConditions(shift: Shift): Condition[] {
  const live = Object.values(shift.state.events).filter(isLive);
  const failures = sourceFailures(shift, live);
  return [
    ...rejections(shift, live, failures),
    ...seeing(shift, live, failures),
    ...thinking(shift, live),
    ...speaking(shift),
    ...working(shift),
    ...witnessing(shift),
    ...badEdits(shift, live),
    ...hostConditions(shift),
  ];
}
