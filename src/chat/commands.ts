import { DAY, formatDuration, parseDuration } from "../core/duration.js";
import { count } from "../core/text.js";
import { isOpen, refuseOverlong } from "../duties/questions.js";
import { writeAcknowledgement } from "../findings/acknowledgement-file.js";
import type { Finding } from "../findings/finding.js";
import { addMute, LONGEST_MUTE, readMutes } from "../findings/mute.js";
import { labelFinding, recordFact } from "../watch/feedback.js";
import { statusOf } from "../watch/status.js";
import { offerAcknowledgement } from "./acknowledge.js";
import { chatState, OFFER_OPTIONS, type Offer, type Turn } from "./turn.js";

const HINT =
  "Under a page, write ack with a cause and a condition, snooze 2h, seen or false. Anywhere, write status or ask a question.";
const YES = /^(yes|y|confirm|ok|okay)[.!]?$/i;
const QUESTION_ID = /^([\da-f]{8})\b\s*(.*)$/is;
const NO = /^(no|n|cancel)[.!]?$/i;

/** All that changes anything is decided here, by code, from what a person wrote or pressed. False leaves it to the router. */
export async function obey(turn: Turn): Promise<boolean> {
  const { incoming, subject } = turn;
  const text = incoming.text.trim();
  refuseOverlong(incoming.text);
  if (incoming.choice) await choose(turn, incoming.choice);
  else if (subject?.startsWith("question:") && awaitsThis(turn, subject.slice("question:".length), text))
    answer(turn, subject.slice("question:".length), text);
  else if ((YES.test(text) || NO.test(text)) && turn.offers().length > 0)
    await settle(turn, offerMeant(turn), YES.test(text));
  else return command(turn, text);
  return true;
}

async function command(turn: Turn, text: string): Promise<boolean> {
  // The last part is how Telegram addresses a command to one bot.
  const [, slash, typed = "", rest = ""] = /^(\/?)([a-z]+)(?:@\w+)?(?:[\s:,.!]+(.*))?$/is.exec(text) ?? [];
  const word = typed.toLowerCase();
  if (["ack", "acknowledge", "snooze"].includes(word)) await aboutFinding(turn, word, rest);
  else if (["seen", "false", "real"].includes(word) && /^(alarm|positive|page|it|\S+\/\S+)?[.!]?$/i.test(rest))
    await aboutFinding(turn, word, rest);
  else if (["approve", "reject", "answer"].includes(word) && (!rest.endsWith("?") || QUESTION_ID.test(rest)))
    answerById(turn, word, rest);
  else if (word === "status" && rest === "") turn.say(await describeStatus(turn));
  else if (slash || text === "" || (word === "help" && rest === "")) turn.say(HINT);
  else return false;
  return true;
}

/** The finding is the one whose page this is written under, or is named by the first word. */
async function aboutFinding(turn: Turn, word: string, rest: string): Promise<void> {
  const { setup, desk, watchState: state, subject } = turn;
  const open = Object.values(state?.events ?? {}).flatMap(({ findings }) => findings);
  const [first = ""] = rest.split(/\s/);
  const typed = first.replace(/[.!,:]$/, "");
  // A closed or mistyped id must not be taken for the finding of the thread. A cause may start with "read/write".
  const named = word.startsWith("ack")
    ? Object.values(state?.events ?? {}).some(({ event }) => typed.startsWith(`${event.id}/`))
    : typed.includes("/");
  const id = named ? typed : subject && !/^\w+:/.test(subject) ? subject : undefined;
  const finding = open.find((each) => each.id === id);
  const words = named ? rest.slice(first.length).trim() : rest;
  const now = desk.clock.now();

  if (!id)
    turn.say(`Write that under a page of one finding, or name the finding: ${word} ${open[0]?.id ?? "event/key"} …`);
  else if (word === "false" || word === "real") {
    await labelFinding({ workspace: setup.workspace, state, now }, id, word);
    turn.say(
      `Kept as a ${word} page, to check edits of the manual against.${word === "false" ? " Tell me what was normal about it, and I can keep that too." : ""}`,
    );
  } else if (!finding) turn.say(`${id} is not open.`);
  else if (word === "seen" || word === "snooze") await quieten(turn, finding, word === "seen" ? undefined : words);
  else turn.slowWork = () => offerAcknowledgement(turn, finding, words);
}

async function quieten(turn: Turn, { id: finding }: Finding, length: string | undefined): Promise<void> {
  const at = turn.desk.clock.now();
  const { mutes } = turn.setup.workspace;
  if (length === undefined) {
    await addMute(mutes, {
      at,
      until: at + LONGEST_MUTE,
      reason: `seen by ${turn.person}`,
      finding,
      remindersOnly: true,
    });
    return turn.say("No more reminders. It pages again if it gets worse.");
  }
  const ms = parseDuration(length.replace(/^for\s+|[.!]$/gi, ""));
  if (!ms || ms > LONGEST_MUTE) return turn.say(`Say for how long, up to ${LONGEST_MUTE / DAY}d, as in: snooze 2h`);
  await addMute(mutes, { at, until: at + ms, reason: `snoozed by ${turn.person}`, finding, pagesAfter: true });
  turn.say(`Snoozed for ${formatDuration(ms)}. If it is still wrong then, it pages again.`);
}

async function choose(turn: Turn, { question: id, option }: { question: string; option: number }): Promise<void> {
  const question = turn.desk.state.questions.find((each) => each.id === id);
  if (question) answer(turn, id, question.options[option] ?? "");
  else
    await settle(
      turn,
      turn.offers().find((offer) => offer.id === id),
      OFFER_OPTIONS[option] === "yes",
    );
}

/** Under a question that is settled, people go on talking. Only a second approval is told that it does nothing. */
function awaitsThis({ desk }: Turn, id: string, text: string): boolean {
  const question = desk.state.questions.find((each) => each.id === id);
  return (
    (question !== undefined && isOpen(question, desk.clock.now()) && !question.command) ||
    /^(approve|reject|yes|no|ok)[.!]?$/i.test(text)
  );
}

/** A bare "approve" is never matched to a question by guessing. */
function answerById(turn: Turn, word: string, rest: string): void {
  const [, id, words = ""] = QUESTION_ID.exec(rest) ?? [];
  if (id && (word === "answer" || words === "")) return answer(turn, id, word === "answer" ? words : word);
  const waiting = turn.desk.state.questions.findLast((question) => isOpen(question, turn.desk.clock.now()));
  turn.say(
    waiting
      ? `Reply to the request with that one word, or write: ${word} ${waiting.id}`
      : "Nothing is waiting for an answer.",
  );
}

function answer(turn: Turn, id: string, text: string): void {
  const { command: approval, answer: given } = turn.desk.answer(id, text, turn.person);
  turn.say(
    !approval
      ? `Answered: ${given?.text}`
      : given?.text === "approve"
        ? "Approved. It runs now, once."
        : "Rejected. Nothing will run.",
  );
}

/** The offer made in this thread, or else the person's only one. */
function offerMeant(turn: Turn): Offer | undefined {
  const offers = turn.offers();
  const inFinding = turn.subject !== undefined && !turn.subject.startsWith("chat:");
  return (
    offers.find(({ subject }) => subject === turn.subject) ??
    (offers.length === 1 && !inFinding ? offers[0] : undefined)
  );
}

async function settle(turn: Turn, offer: Offer | undefined, accepted: boolean): Promise<void> {
  if (!offer)
    return turn.say("There is nothing here for you to confirm. Reply to the message that asked, within an hour.");
  const { desk, setup, watchState } = turn;
  const state = chatState(desk);
  if (!accepted) turn.say("Dropped.");
  else if ("fact" in offer.what) {
    await recordFact(
      { workspace: setup.workspace, state: watchState, now: desk.clock.now() },
      offer.what.fact,
      setup.timezone,
    );
    turn.say("Kept beside the manual. The next tick reads it.");
  } else {
    const { file } = await writeAcknowledgement(setup.workspace.acknowledgements, offer.what.acknowledgement);
    turn.say(`Acknowledged, in ${file}.`);
  }
  state.offers = state.offers.filter((other) => other !== offer);
}

async function describeStatus({ watchState, setup, desk }: Turn): Promise<string> {
  if (!watchState) return "The watch has not run yet.";
  const { name, shift, events, troubles } = statusOf(
    watchState,
    await readMutes(setup.workspace.mutes),
    desk.clock.now(),
  );
  const standing = { on: "on shift", ticks: "run as single ticks", stopped: "STOPPED", down: "DOWN" }[shift];
  const findings = events.flatMap((event) => event.findings);
  return [
    `${name} is ${standing}, with ${count(events.length, "event")} and ${count(findings.length, "open finding")}.`,
    ...troubles.filter(({ active }) => active).map(({ headline }) => `Trouble: ${headline}`),
    ...findings.map(({ id, status, title }) => `${id} (${status}): ${title}`),
  ].join("\n");
}
