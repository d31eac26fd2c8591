// Loaded into the built command with --import. Each number on its standard input lets that many milliseconds pass.
import { createInterface } from "node:readline";

let skipped = 0;
for (const clock of [Date, performance]) {
  const now = clock.now.bind(clock);
  clock.now = () => now() + skipped;
}
createInterface({ input: process.stdin }).on("line", (line) => (skipped += Number(line)));
process.stdin.unref();
