import { loadServeConfig, openServeSetup } from "../config/serve.js";
import { sleep, systemClock as clock } from "../core/clock.js";
import { formatDuration } from "../core/duration.js";
import { InputError } from "../core/errors.js";
import { alignColumns, paint } from "../core/terminal.js";
import { clip, count, formatUsd, oneLine } from "../core/text.js";
import { localDateTime, localTime } from "../core/time.js";
import { unknownName } from "../duties/duty.js";
import { type DutyOverview, describeRun, overviewOf } from "../duties/overview.js";
import { answerLines, checkAnswer, describeCommand } from "../duties/questions.js";
import { dropRequest, type Request } from "../duties/requests.js";
import { dutyNamed, rosterReader } from "../duties/roster.js";
import { newRunId, type RunRecord, Runs, type Step } from "../duties/runs.js";
import { refuseInsideDuty } from "../duties/sandbox.js";
import { readServeState } from "../duties/state.js";
import { takeLock } from "../store/lock.js";
import type { Workspace } from "../store/workspace.js";
import { type CommonOptions, print, printJson, relative } from "./output.js";
import { openServe } from "./serving.js";
import { stopSignal } from "./session.js";
import { existingWorkspace } from "./stored.js";

const FOLLOW_EVERY = 100;

async function survey(dir: string) {
  const workspace = existingWorkspace(dir);
  const setup = openServeSetup(await loadServeConfig(workspace), { clock, print });
  const [roster, state] = await Promise.all([rosterReader(workspace)(setup), readServeState(workspace, clock.now())]);
  return { workspace, roster, state, runs: new Runs(workspace.runs), zone: setup.timezone };
}

export async function list({ dir, json }: CommonOptions): Promise<number> {
  const { roster, state, runs, zone } = await survey(dir);
  const now = clock.now();
  const duties = await overviewOf(roster, state, runs, now);
  if (json) printJson(duties);
  else if (duties.length === 0) print("No duties. onshift duty add lists the templates.");
  else print(...table(duties, zone, now), ...duties.flatMap(remarks));
  return 0;
}

function table(duties: DutyOverview[], zone: string, now: number): string[] {
  const rows = duties.map(
    ({ id, problem, enabled, next_run: next, last_run: last, success_rate: rate, mean_usd: usd }) => [
      id,
      problem
        ? paint("red", "cannot run")
        : !enabled
          ? "disabled"
          : next
            ? localDateTime(Date.parse(next), zone)
            : "when started",
      last ? `${statusWord(last.status)} ${relative(last.ended_at ?? last.started_at, now)}` : "never",
      rate === null ? "" : `${Math.round(100 * rate)}%`,
      usd === null ? "" : formatUsd(usd),
    ],
  );
  return alignColumns([
    ["DUTY", "NEXT", "LAST", "SUCCESS", "COST A RUN"].map((heading) => paint("dim", heading)),
    ...rows,
  ]);
}

function remarks({ id, problem, questions }: DutyOverview): string[] {
  const asked = questions.map(({ id: question, text, command, options }) =>
    [
      `\n${paint("yellow", `${id} ${command ? "asks for approval to run" : "asks"}:`)} ${command ?? ""}`.trimEnd(),
      clip(text, 600),
      ...answerLines({ id: question, options }).map((line) => paint("dim", line)),
    ].join("\n"),
  );
  return [...(problem ? [`\n${problem}`] : []), ...asked];
}

export async function run(options: CommonOptions, id: string): Promise<number> {
  const { workspace, roster, zone } = await survey(options.dir);
  const job = { duty: dutyNamed(roster, id).id, run: newRunId(clock.now()) };
  return carryOut(
    workspace,
    { type: "run", ...job, by: `${userName()}, from the terminal` },
    { ...options, zone, runOf: async () => job },
  );
}

export async function answer(options: CommonOptions, id: string, words: string[]): Promise<number> {
  refuseInsideDuty("answer or approve");
  const { workspace, state, roster, zone } = await survey(options.dir);
  const { question, text } = checkAnswer(state.questions, id, words.join(" "), clock.now());
  const approved = question.command && text === "approve" ? question.command : undefined;
  if (!options.json) print(approved ? `Approved: ${describeCommand(approved)}` : `Answered: ${text}`);
  async function runOf() {
    const given = (await readServeState(workspace, clock.now())).questions.find(
      (each) => each.id === question.id,
    )?.answer;
    if (given?.text !== text)
      throw new InputError({ problem: "the answer was not taken: the question was answered or expired meanwhile" });
    const duty = approved ? question.duty : roster.duties.get(question.duty)?.on_reply;
    return given.run && duty ? { duty, run: given.run } : undefined;
  }
  return carryOut(
    workspace,
    { type: "answer", question: question.id, text, by: userName() },
    { ...options, zone, runOf },
  );
}

export async function cancel({ dir, json }: CommonOptions, id: string): Promise<void> {
  const { workspace, roster, state } = await survey(dir);
  const busy = state.duties[id]?.running !== undefined || state.queue.some(({ duty }) => duty === id);
  if (busy) await dropRequest(workspace.requests, { type: "cancel", duty: id });
  else dutyNamed(roster, id);
  if (json) printJson({ cancelled: busy });
  else print(busy ? `${id} is being cancelled.` : `${id} is not running.`);
}

export async function logs({ dir, json }: CommonOptions, id: string, wanted?: string): Promise<void> {
  const { roster, runs, zone } = await survey(dir);
  const recent = await runs.recent(id, 10).catch(() => []);
  if (recent.length === 0 && !roster.duties.has(id))
    throw new InputError(unknownName("duty", id, [...roster.duties.keys()]));
  const record = wanted ? await runs.read(id, wanted).catch(() => undefined) : recent[0];
  if (wanted && !record) throw new InputError({ problem: `${id} has no run ${wanted}` });
  if (!record) return json ? printJson(null) : print(`${id} has not run yet.`);
  const timeline = await runs.timeline(id, record.id);
  if (json) return printJson({ ...describeRun(record), timeline });
  const others = recent
    .filter((other) => other.id !== record.id)
    .map((other) => [other.id, statusWord(other.status), localDateTime(other.startedAt, zone)]);
  print(
    ...timeline.flatMap((step) => showStep(step, zone, true)),
    ...showOutcome(record, runs),
    ...(others.length > 0 ? ["", "Other runs:", ...alignColumns(others)] : []),
  );
}

interface Following extends CommonOptions {
  zone: string;
  /** The run that came of the request, asked once that has been handled. */
  runOf: () => Promise<{ duty: string; run: string } | undefined>;
}

/** Hands a request to `serve` and follows its run. Whenever no `serve` is running, this process stands in for it. */
async function carryOut(workspace: Workspace, request: Request, { json, zone, runOf }: Following): Promise<number> {
  const stop = stopSignal();
  const name = await dropRequest(workspace.requests, request);
  const runs = new Runs(workspace.runs);
  let serve: Awaited<ReturnType<typeof openServe>> | undefined;
  let [shown, record]: [number, RunRecord | undefined] = [0, undefined];
  try {
    for (; !stop.aborted; await sleep(clock, FOLLOW_EVERY, stop)) {
      if (!serve && isFree(workspace))
        serve = await openServe(workspace, { triggers: false, log: () => {}, show: () => {} });
      await serve?.step();
      const state = await readServeState(workspace, clock.now());
      if (!state.handled.includes(name)) continue;
      const job = await runOf();
      const pending = job && [...state.queue, state.duties[job.duty]?.running].some((each) => each?.id === job.run);
      record = job && (await runs.read(job.duty, job.run));
      const steps = job && !json ? (await runs.timeline(job.duty, job.run)).slice(shown) : [];
      shown += steps.length;
      for (const step of steps) print(...showStep(step, zone, false));
      if (!pending && (serve?.idle ?? true)) break;
    }
  } finally {
    await serve?.close();
  }
  if (json) printJson(record ? describeRun(record) : null);
  else if (record) print(...showOutcome(record, runs));
  const question = (await readServeState(workspace, clock.now())).questions.find((each) => each.run === record?.id);
  if (question && !json)
    print(
      ...(question.command
        ? [`To run: ${describeCommand(question.command)}`]
        : question.options.map((option) => `- ${option}`)),
      `Answer: onshift duty answer ${question.id} …`,
    );
  const good = record ? record.status === "succeeded" || record.status === "asked" : request.type === "answer";
  return good ? 0 : 1;
}

function isFree({ serveLock }: Workspace): boolean {
  try {
    takeLock(serveLock, "onshift duty");
    return true;
  } catch (error) {
    if (error instanceof InputError) return false;
    throw error;
  }
}

function showStep({ at, kind, text, detail }: Step, zone: string, inFull: boolean): string[] {
  const line =
    kind === "denied"
      ? paint("red", `denied ${text}`)
      : kind === "command"
        ? `$ ${text}`
        : clip(oneLine(text), inFull ? 2000 : 160);
  const more = inFull && detail ? detail.split("\n").map((each) => paint("dim", `           ${each}`)) : [];
  return [`${paint("dim", localTime(at, zone))}  ${line}`, ...more];
}

function showOutcome(
  { duty, id, status, error, output, spend, artifacts, startedAt, endedAt = clock.now() }: RunRecord,
  runs: Runs,
): string[] {
  const tokens = spend.input + spend.cacheRead + spend.cacheWrite + spend.output;
  return [
    ...(output ? ["", output] : []),
    "",
    `${statusWord(status)} after ${formatDuration(endedAt - startedAt)}, ${count(tokens, "token")}, ${formatUsd(spend.usd)}${error ? `: ${error}` : ""}`,
    ...(artifacts.length > 0 ? [`${count(artifacts.length, "artifact")} in ${runs.artifactsOf(duty, id)}`] : []),
  ];
}

function statusWord(status: RunRecord["status"]): string {
  return paint(status === "failed" ? "red" : status === "succeeded" ? "green" : "yellow", status);
}

function userName(): string {
  return process.env.USER ?? `user ${process.getuid?.()}`;
}
