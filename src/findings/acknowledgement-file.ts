import { existsSync } from "node:fs";
import { join } from "node:path";
import { slug } from "../core/text.js";
import { replaceFile } from "../store/files.js";
import { fileNameFor } from "../store/names.js";

/** An acknowledgement's front matter, as it is written, and its cause. */
export interface AcknowledgementDraft {
  finding: string;
  reraise_when?: string | undefined;
  for?: string | undefined;
  reraise_if?: string | undefined;
  until?: string | undefined;
  severity?: string | undefined;
  signals?: string[] | undefined;
  by?: string | undefined;
  at?: string | undefined;
  cause: string;
}

/** `event/key`, or a bare key. An event's id may itself hold slashes. */
export function splitFindingId(id: string): { event: string | undefined; key: string } {
  const slash = id.lastIndexOf("/");
  const key = slug(id.slice(slash + 1));
  if (key === "") throw new Error(`"${id}" names no finding. Write event/key, or a bare key for every event`);
  return { event: slash > 0 ? id.slice(0, slash).trim() : undefined, key };
}

export function renderAcknowledgement({ cause, ...settings }: AcknowledgementDraft): string {
  const lines = Object.entries(settings).flatMap(([name, value]) =>
    value === undefined ? [] : [`${name}: ${asYaml(value)}`],
  );
  return ["---", ...lines, "---", cause.trim(), ""].join("\n");
}

/** Replaces any earlier acknowledgement that was written this way for the same finding, and says whether it did. */
export async function writeAcknowledgement(folder: string, draft: AcknowledgementDraft) {
  const { event, key } = splitFindingId(draft.finding);
  const name = `${event === undefined ? "" : `${fileNameFor(event)}--`}${fileNameFor(key)}.md`;
  const replaced = existsSync(join(folder, name));
  await replaceFile(join(folder, name), renderAcknowledgement(draft));
  return { file: `acknowledgements/${name}`, replaced };
}

/** JSON is YAML. Only text that YAML cannot take for anything else goes without quotes. */
function asYaml(value: string | string[]): string {
  const plain =
    typeof value === "string" && /^[a-z][\w ./()<>=!+*&|-]*[\w)]$/i.test(value) && !/^(true|false|null)$/i.test(value);
  return plain ? value : JSON.stringify(value);
}
