import { stripVTControlCharacters } from "node:util";
import { LIMITS } from "../../core/limits.js";

const NEWLINE = 10;

/** Where to take up reading. `skipping` is set inside a line whose start was already used. */
export interface Position {
  offset: number;
  skipping: boolean;
}

/** Cuts bytes into lines in constant memory. An unfinished line stays ahead of `position` until its end arrives. */
export class LineSplitter {
  private rest: Buffer = Buffer.alloc(0);

  constructor(
    private readonly position: Position,
    private readonly emit: (line: string) => void,
  ) {}

  add(chunk: Buffer): void {
    const bytes = this.rest.length > 0 ? Buffer.concat([this.rest, chunk]) : chunk;
    let start = 0;
    for (;;) {
      // A writer that keeps its place in a truncated file leaves a hole of zeros.
      while (bytes[start] === 0) start++;
      const end = bytes.indexOf(NEWLINE, start);
      if (end < 0) break;
      this.take(bytes, start, end);
      this.position.skipping = false;
      start = end + 1;
    }
    if (this.position.skipping || bytes.length - start > LIMITS.logLineBytes) {
      this.take(bytes, start, bytes.length);
      this.position.skipping = true;
      start = bytes.length;
    }
    this.position.offset += start;
    this.rest = bytes.subarray(start);
  }

  /** For input that will never grow: its unfinished line is all there is. */
  end(): void {
    if (this.rest.length > 0) this.add(Buffer.of(NEWLINE));
  }

  private take(bytes: Buffer, start: number, end: number): void {
    if (this.position.skipping) return;
    const line = bytes.toString("utf8", start, Math.min(end, start + LIMITS.logLineBytes));
    this.emit(withoutColours(line.slice(line.startsWith("\ufeff") ? 1 : 0, line.endsWith("\r") ? -1 : undefined)));
  }
}

/** Colour codes would hide the level. */
export function withoutColours(line: string): string {
  return line.includes("\x1b") ? stripVTControlCharacters(line) : line;
}
