import { withDeadline } from "../core/clock.js";
import { SECOND } from "../core/duration.js";
import { type Claim, type Finding, findingFor, isPressing, sameAlert } from "../findings/finding.js";
import { isPage } from "../findings/gate.js";
import { tidyVerdict } from "../judge/contract.js";
import { allowance } from "../models/budget.js";
import type { Tool } from "../models/tool-loop.js";
import { earlierFindingsTool, historyTool } from "../tools/memory.js";
import { FreshReadings } from "../tools/queries.js";
import { decide, type Look } from "./look.js";
import type { DeepLookRecord } from "./record.js";
import type { Shift } from "./shift.js";
import { nameResolver } from "./situation.js";

export const DEEP_LOOK_DEADLINE = 90 * SECOND;
/** Past this, or half its money, the model is told to conclude, which leaves it enough of both to do so. */
const CONCLUDE_AFTER = 50 * SECOND;
const MOST_USD = 0.5;
const TOOL_DEADLINE = 15 * SECOND;

/** Why this verdict gets a deep look, if it does. One that would page always does. */
export function reasonToLookDeeper(shift: Shift, look: Look): string | undefined {
  const { verdict, setup, owner } = look;
  if (!verdict || !setup.judge.investigate) return undefined;
  const decisions = decide(shift, look);
  if (decisions.some(isPage)) return "about to page";
  if (shift.clock.now() < (owner.fruitless?.retryDue ?? 0)) return undefined;
  const doubtful = decisions.find(
    ({ id, hold }) =>
      (hold === "corroboration" || hold === "cover") && !owner.findings.find((finding) => finding.id === id)?.examined,
  );
  if (doubtful) return `a new alert that fails on ${doubtful.hold}`;
  return verdict.needs_deep_look ? "the verdict asked for one" : undefined;
}

/** Step 5. It changes the look's verdict, and never throws: a look that fails leaves the alerts unconfirmed. */
export async function deepLook(shift: Shift, look: Look, why: string): Promise<void> {
  const { setup, situation, verdict: first } = look;
  const { clock } = shift;
  if (!first) return;
  const record: DeepLookRecord = (look.deep = { why, first, calls: [] });
  const account = allowance(shift.account("deep"), look.spend, MOST_USD);
  const started = clock.monotonic();
  const mayContinue = () => clock.monotonic() - started < CONCLUDE_AFTER && account.left() > MOST_USD / 2;
  const readings = (look.readings = new Map(look.readings));
  const resolveName = nameResolver(readings);
  try {
    const answer = await withDeadline(
      clock,
      DEEP_LOOK_DEADLINE,
      async (signal) => {
        const tools = await toolsFor(shift, look, signal);
        const onCall = (call: DeepLookRecord["calls"][number]) => record.calls.push(call);
        return setup.judge.investigate?.(situation, first, {
          account,
          signal,
          resolveName,
          tools,
          mayContinue,
          onCall,
        });
      },
      shift.signal,
    );
    record.second = answer && tidyVerdict(answer, resolveName, setup.redact);
  } catch (error) {
    record.failure = shift.explain(error);
  }
  const second = record.second?.assessment === "cannot_assess" ? undefined : record.second;
  const alerts = mergeAlerts(
    first.alerts,
    second?.alerts ?? [],
    look.owner.findings.filter(({ status }) => status !== "fyi"),
  );
  const standsAlone = alerts.some((claim) => claim.look === "unconfirmed" && isPressing(claim));
  look.verdict = { ...(second && !standsAlone ? second : first), rounds: first.rounds, alerts };
}

/**
 * The deep look's alerts replace those that they overlap. What it says nothing of stands, unconfirmed. Sharing a signal
 * is overlap enough for an alert that will be heard; a dismissal, or a finding that is `known` already, would make the
 * other vanish untold, and so must name it or cite all that it does.
 */
function mergeAlerts(first: Claim[], second: Claim[], known: Finding[]): Claim[] {
  const unanswered = first.filter((earlier) => !second.some((claim) => sameAlert(earlier, claim)));
  const replaced = new Set<Claim>();
  const judged = second.map((claim): Claim => {
    const upheld = isPressing(claim) && claim.severity !== "info";
    const named = first.filter((earlier) => sameAlert(earlier, claim));
    const shares = (name: string) => claim.signals.includes(name);
    const absorbs = ({ signals }: Claim) =>
      upheld && !findingFor(claim, known)
        ? signals.some(shares)
        : (upheld || named.length === 0) && signals.length > 0 && signals.every(shares);
    const overlapped = [...named, ...unanswered.filter(absorbs)];
    for (const earlier of overlapped) replaced.add(earlier);
    const replaces = overlapped.map(({ key, signals, severity }) => ({ key, signals, severity }));
    return { ...claim, replaces, look: upheld ? "confirmed" : overlapped.some(isPressing) ? "dismissed" : undefined };
  });
  const standing = first.filter((claim) => !replaced.has(claim));
  return [...judged, ...standing.map((claim): Claim => ({ ...claim, look: "unconfirmed" }))];
}

async function toolsFor(
  shift: Shift,
  { setup, owner, history, readings, situation }: Look,
  signal: AbortSignal,
): Promise<Tool[]> {
  const { clock, store } = shift;
  const fresh = new FreshReadings(readings, setup.redact);
  const tools = [
    historyTool(history, situation.at, setup.timezone),
    earlierFindingsTool((most, wanted) => store.closedFindings(most, wanted), setup.timezone),
    ...fresh.queryTools(setup.sources, { event: owner.event, history, clock }),
    ...((await setup.tools?.(signal)) ?? []).map((tool) => fresh.citable(tool)),
  ];
  return tools.map((tool) => ({
    ...tool,
    run: (input, parent) => withDeadline(clock, TOOL_DEADLINE, (own) => tool.run(input, own), parent),
  }));
}
