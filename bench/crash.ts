// Kills the built watch with -9 at random points, and checks that nothing is lost:
// npx tsx bench/crash.ts [kills] [seed] [path of a built cli/main.js]
import { crashTest } from "../test/support/crash.js";

const [kills = "1000", seed = "1", cli] = process.argv.slice(2);
const started = performance.now();
const seconds = () => Math.round((performance.now() - started) / 1000);

const report = await crashTest({
  kills: Number(kills),
  seed: Number(seed),
  cli,
  onKill(count: number) {
    if (count % 50 === 0) console.error(`${count} kills, ${seconds()}s`);
  },
});
console.log(JSON.stringify({ ...report, seconds: seconds() }, null, 2));
process.exitCode = report.faults.length > 0 ? 1 : 0;
