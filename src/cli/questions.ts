import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import { InputError } from "../core/errors.js";

/** Questions on the terminal. A hidden answer is not echoed. */
export function openQuestions() {
  let hiding = false;
  const output = new Writable({
    write(chunk: Buffer, _encoding, done) {
      if (!hiding) process.stdout.write(chunk);
      done();
    },
  });
  const terminal = createInterface({ input: process.stdin, output, terminal: true, historySize: 0 });
  const lines = terminal[Symbol.asyncIterator]();
  return {
    ask: async (question: string, { hidden = false } = {}): Promise<string> => {
      terminal.setPrompt(`${question}${hidden ? " (not shown)" : ""}: `);
      terminal.prompt();
      hiding = hidden;
      const line = await lines.next();
      hiding = false;
      if (hidden || line.done) process.stdout.write("\n");
      if (line.done) throw new InputError({ problem: "Stopped. Nothing was written." });
      return line.value.trim();
    },
    close: () => terminal.close(),
  };
}

export const isYes = (answer: string): boolean => /^y(es)?$/i.test(answer.trim());

export type Ask = ReturnType<typeof openQuestions>["ask"];
