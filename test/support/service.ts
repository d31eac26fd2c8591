import { readFileSync } from "node:fs";
import { join } from "node:path";
import { closing } from "./cleanup.js";
import { onshift } from "./cli.js";
import { folderWith } from "./serve.js";

export const AWKWARD_NAME = `my 100%h "shop" it's $HOME \\n <&>`;

/** A workspace in an awkwardly named folder, and the way to run `onshift service` on it. */
export function serviceWorkspace({
  pulse = "http://127.0.0.1:9/ping/pulse-secret",
  variables = `HC_PULSE_URL=${pulse}\n`,
} = {}) {
  const config = `name: Web shop
judge: { provider: baseline }
sources:
  front: { type: http, url: "http://127.0.0.1:9/front" }
  back: { type: http, url: "http://127.0.0.1:9/back" }
channels:
  ops: { type: slack, webhook_url: "http://127.0.0.1:9/hook" }
${pulse && 'heartbeats: { pulse: "${HC_PULSE_URL}" }'}
`;
  const folder = closing(folderWith({ [`${AWKWARD_NAME}/onshift.yaml`]: config, [`${AWKWARD_NAME}/.env`]: variables }));
  const [dir, out] = [join(folder.dir, AWKWARD_NAME), join(folder.dir, "out")];
  return {
    dir,
    out,
    read: (name) => readFileSync(join(out, name), "utf8"),
    service: (args: string[] = [], env = {}) =>
      onshift(["service", "--dir", dir, "--out", out, "--manager", "systemd", "--user", "watcher", ...args], { env }),
  };
}
