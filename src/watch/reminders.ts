import { reminder } from "../findings/messages.js";
import { muteOn } from "../findings/mute.js";
import { currentEvidence } from "./journal.js";
import type { Shift } from "./shift.js";

/** Repeats a critical page on each channel that asks for it, until it is acknowledged, muted or begins to clear. */
export function remind(shift: Shift): void {
  const { setup, state, outlook, outbox } = shift;
  const now = shift.clock.now();
  for (const { name: channel, remind: every } of setup.channels) {
    if (every === undefined) continue;
    for (const owner of Object.values(state.events)) {
      for (const finding of owner.findings) {
        const { raised, clear, id } = finding;
        if (raised?.severity !== "critical" || clear || muteOn(outlook.mutes, id) || outbox.holds(id)) continue;
        const seen = outlook.mutes.some(
          (mute) => mute.remindersOnly && mute.finding === id && mute.at >= (finding.page?.at ?? 0),
        );
        if (seen) continue;
        const last = raised.reminders.find((sent) => sent.channel === channel)?.remindedSince ?? raised.raisedSince;
        if (now - last < every) continue;
        raised.reminders = [
          ...raised.reminders.filter((sent) => sent.channel !== channel),
          { channel, remindedSince: now },
        ];
        const occasion = { event: owner.event, now, caveat: setup.judge.caveat };
        outbox.post(reminder(finding, currentEvidence(shift, owner, finding), occasion), [channel]);
      }
    }
  }
}
