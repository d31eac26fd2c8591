import type { Clock } from "./clock.js";

interface Timer {
  due: number;
  callback: () => void;
}

const letPromisesSettle = () => new Promise<void>((resolve) => setImmediate(resolve));

/** A clock that moves only when told to: for the demo, drills, replays and tests. */
export class SimulatedClock implements Clock {
  private elapsed = 0;
  private readonly timers = new Set<Timer>();

  constructor(private start: number) {}

  now(): number {
    return this.start + this.elapsed;
  }

  monotonic(): number {
    return this.elapsed;
  }

  after(ms: number, callback: () => void): () => void {
    const timer = { due: this.elapsed + Math.max(0, ms), callback };
    this.timers.add(timer);
    return () => void this.timers.delete(timer);
  }

  /** Fires timers in order. Promises settle between them; real input and output is not waited for. */
  async advance(ms: number): Promise<void> {
    const target = this.elapsed + ms;
    for (;;) {
      if (this.timers.size > 0) await letPromisesSettle();
      const timer = this.earliest();
      if (!timer || timer.due > target) break;
      this.timers.delete(timer);
      this.elapsed = timer.due;
      timer.callback();
      if (this.timers.size === 0) await letPromisesSettle();
    }
    this.elapsed = target;
  }

  /** Moves the calendar alone, as a time correction or a sleeping machine does. */
  jump(ms: number): void {
    this.start += ms;
  }

  private earliest(): Timer | undefined {
    let earliest: Timer | undefined;
    for (const timer of this.timers) if (!earliest || timer.due < earliest.due) earliest = timer;
    return earliest;
  }
}
