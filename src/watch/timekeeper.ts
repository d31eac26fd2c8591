import { formatDuration, MINUTE, SECOND } from "../core/duration.js";
import { localDateTime } from "../core/time.js";
import { logNote } from "./journal.js";
import type { Shift } from "./shift.js";
import { shiftStopwatches } from "./state.js";

/** Less than this between the two clocks is ordinary drift. */
const JUMP = 2 * SECOND;
/** A restart shorter than this is logged, and nobody is told. */
const SHORT_ABSENCE = 6 * MINUTE;

/** Keeps durations true when the calendar jumps, and says how long the watch was off shift. */
export class Timekeeper {
  private started = false;

  constructor(private readonly shift: Shift) {}

  /** Called as each glance begins. */
  check(): void {
    const { clock, state, setup } = this.shift;
    const jump = clock.catchUp();
    const absence = clock.now() - (state.glance.idleSince ?? clock.now());
    if (Math.abs(jump) > JUMP) shiftStopwatches(state, jump);
    if (jump > setup.cadence.min) for (const event of Object.values(state.events)) event.summons = "back on shift";
    // Between single ticks, being off shift is the arrangement.
    if (!state.process.daemon) return;

    const long = absence > Math.max(SHORT_ABSENCE, setup.cadence.max + 2 * setup.cadence.glance);
    if (absence > 0 && (long || !this.started)) this.shift.observe({ type: "off-shift", ms: absence });
    this.started = true;
    if (long) this.announce(absence);
  }

  private announce(absence: number): void {
    const { clock, outbox, setup, state } = this.shift;
    const at = clock.now();
    const headline = `onshift (${setup.name}) is back, after ${formatDuration(absence)} off shift`;
    const text = `Nothing was watched from ${localDateTime(at - absence, setup.timezone)} to ${localDateTime(at, setup.timezone)}.`;
    // Recorded with the notice, so that a crash in this glance does not announce the same absence again.
    state.glance.idleSince = at;
    outbox.post({
      key: "watch:off-shift",
      phase: "update",
      kind: "notice",
      topic: "watch",
      severity: "info",
      at,
      headline,
      paragraphs: [text],
    });
    logNote(this.shift, headline, text);
  }
}
