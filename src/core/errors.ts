/** `credential`: rejected or unsafe, and only the operator can mend it. `permanent`: retrying will not help. */
export type FailureKind = "transient" | "permanent" | "credential";

/** Something outside the process failed. The message never holds a URL's path: it may be a secret. */
export class Failure extends Error {
  readonly kind: FailureKind;
  readonly retryAfterMs: number | undefined;
  readonly status: number | undefined;

  constructor(
    message: string,
    facts: { kind?: FailureKind; retryAfterMs?: number; status?: number; cause?: unknown } = {},
  ) {
    super(message, { cause: facts.cause });
    this.kind = facts.kind ?? "transient";
    this.retryAfterMs = facts.retryAfterMs;
    this.status = facts.status;
  }
}

export interface Mistake {
  file?: string;
  line?: number;
  problem: string;
  remedy?: string;
}

/** Something that the user typed or saved is wrong. It is shown without a stack trace, and exits 2. */
export class InputError extends Error {
  readonly mistakes: Mistake[];

  constructor(...mistakes: Mistake[]) {
    super(mistakes.map(describeMistake).join("\n"));
    this.mistakes = mistakes;
  }
}

function describeMistake({ file, line, problem, remedy }: Mistake): string {
  const place = file ? `${file}${line ? `:${line}` : ""}: ` : "";
  return `${place}${problem}${remedy ? `\n  ${remedy}` : ""}`;
}

export function describeError(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return describeError(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** The system's code for an error, such as `ENOENT`, from the error or whatever caused it. */
export function errorCode(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  return "code" in error && typeof error.code === "string" ? error.code : errorCode(error.cause);
}

export function isRejection(error: unknown): boolean {
  return error instanceof Failure && error.kind === "credential";
}

/** A failure that asking again will not mend. */
export function refusal(message: string): Failure {
  return new Failure(message, { kind: "permanent" });
}
