import { type Entry, EXCEPTION, parseEntry, TRACEBACK } from "./entry.js";

const INDENTED = /^(?:\t| {2}| at )(?!\s*(?:\[?\d+[-/:]\d\d|(?:INFO|WARN|ERROR|DEBUG)\b))/;
const TRACE_PART = /^(?:Caused by: |goroutine \d+ \[|created by |[\])}][,;]?$|\s*$)/;
const GO_FRAME = /^[\w./*()-]+\([^()]*\)$/;
const CHAINED = /^(?:During handling of the above exception|The above exception was the direct cause)/;
const [IS_EXCEPTION, IS_TRACEBACK] = [RegExp(EXCEPTION), RegExp(TRACEBACK)];

/** Makes one entry of a line and the stack trace below it. The exception leads the message, since it tells them apart. */
export class TraceJoiner {
  private open: Entry | undefined;
  private awaitsException = false;

  constructor(private readonly emit: (entry: Entry) => void) {}

  /** Whether the line starts an entry. */
  add(line: string): boolean {
    if (INDENTED.test(line) || TRACE_PART.test(line)) return false;
    const isException = IS_EXCEPTION.test(line);
    if (this.open && this.open.level !== "other") {
      if (CHAINED.test(line)) {
        this.awaitsException = true;
        return false;
      }
      if (this.awaitsException && isException) {
        this.open.message = `${line} ← ${this.open.message}`;
        this.open.raw += `\n${line}`;
        this.awaitsException = false;
        return false;
      }
      if ((this.awaitsException && IS_TRACEBACK.test(line)) || GO_FRAME.test(line)) return false;
    }
    this.flush();
    this.open = parseEntry(line);
    this.awaitsException = !isException;
    return true;
  }

  flush(): void {
    if (this.open) this.emit(this.open);
    this.open = undefined;
  }
}
