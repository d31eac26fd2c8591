import { HOUR, MINUTE } from "../core/duration.js";
import type { Shift } from "./shift.js";

/** History is large beside the state and can be learned again, so a crash may lose this much of it. */
const SAVE_HISTORY_EVERY = 5 * MINUTE;
const TIDY_EVERY = 6 * HOUR;

/** The writes after a glance that no promise rests on. */
export class Housekeeping {
  private tidiedAt = Number.NEGATIVE_INFINITY;

  constructor(private readonly shift: Shift) {}

  async run(): Promise<void> {
    const { shift } = this;
    const { store, clock } = shift;
    await this.saveHistories(false);
    if (store.saveLatest) {
      const events = [...shift.sights].map(([id, { snapshot }]) => ({
        id,
        readings: [...(snapshot?.readings.values() ?? [])].map(({ name, value, unknown, table, cell, evidence }) => {
          return { name, value, unknown, table, cell, evidence, origins: [] };
        }),
      }));
      await shift.write("latest readings", async () => store.saveLatest?.({ version: 1, at: clock.now(), events }));
    }
    if (clock.monotonic() - this.tidiedAt < TIDY_EVERY) return;
    this.tidiedAt = clock.monotonic();
    shift.meanwhile(shift.write("snapshots", () => store.tidy(clock.now())));
  }

  async saveHistories(all: boolean): Promise<void> {
    const { shift } = this;
    for (const [id, sight] of shift.sights) {
      const now = shift.clock.monotonic();
      if (!all && now - sight.historySavedAt < SAVE_HISTORY_EVERY) continue;
      sight.historySavedAt = now;
      if (!(await shift.write("history", () => shift.store.saveHistory(id, sight.history)))) return;
    }
  }
}
