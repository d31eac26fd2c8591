import { printable } from "../core/text.js";
import { zoneOffset } from "../core/time.js";
import { activeMutes } from "../findings/mute.js";
import type { Shift, WatchParts } from "./shift.js";
import { openFindings } from "./state.js";

/** Takes in edits to the config and manual. A bad edit leaves the last good version in force. */
export async function readInstructions(shift: Shift, refresh: WatchParts["refresh"]): Promise<void> {
  try {
    const setup = refresh && (await shift.promptly(refresh));
    shift.outlook.configProblem = undefined;
    if (setup) {
      const old = shift.setup;
      shift.setup = setup;
      // An edit may have mended a channel, so none is left waiting out its back-off.
      for (const { failure } of Object.values(shift.state.outbox.channels)) if (failure?.rejected) failure.retryDue = 0;
      shift.meanwhile(shift.promptly(async () => old.close?.()).catch(() => {}));
      shift.observe({ type: "reloaded" });
    }
  } catch (error) {
    shift.outlook.configProblem = shift.explain(error);
  }
  const { name, timezone, judge, dailyBudget: budget, cadence } = shift.setup;
  const offset = zoneOffset(shift.clock.now(), timezone);
  shift.state.summary = { name, timezone, judge: judge.name, budget, glance: cadence.glance, offset };
  await readAnswers(shift);
}

/** Reads acknowledgements and mutes as they are now. What cannot be read holds nothing back. */
export async function readAnswers(shift: Shift): Promise<void> {
  const { store, outlook, setup } = shift;
  const before = outlook.mutes.length;
  try {
    const [folder, mutes] = await shift.promptly(() =>
      Promise.all([store.acknowledgements(setup.timezone), store.mutes()]),
    );
    const acknowledgements = folder.acknowledgements.map((each) => ({
      ...each,
      cause: printable(setup.redact(each.cause)),
      reraiseIf: each.reraiseIf && setup.redact(each.reraiseIf),
    }));
    outlook.acknowledgements = { ...folder, acknowledgements };
    outlook.mutes = activeMutes(mutes, shift.clock.now()).map((mute) => ({
      ...mute,
      reason: setup.redact(mute.reason),
    }));
  } catch (error) {
    outlook.acknowledgements = { acknowledgements: [], problems: new Map([["folder", shift.explain(error)]]) };
    outlook.mutes = [];
  }
  forgetSnoozedPages(shift);
  if (outlook.mutes.length >= before) return;
  for (const event of Object.values(shift.state.events)) if (event.findings.length > 0) event.summons = "a mute ended";
}

/** With nothing to show that it has paged, a snoozed finding pages again when its mute ends. */
function forgetSnoozedPages({ outlook, state }: Shift): void {
  for (const { finding: id, pagesAfter } of outlook.mutes) {
    if (!pagesAfter) continue;
    for (const finding of openFindings(state)) if (finding.id === id) finding.raised = undefined;
  }
}
