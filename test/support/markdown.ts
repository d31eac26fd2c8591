import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const FENCED = /^```(\w*)\n([^]*?)^```$/gm;

/** A page's fenced blocks, and the prose between them. */
export function readPage(path) {
  const text = readFileSync(path, "utf8");
  const blocks = [...text.matchAll(FENCED)].map(({ 1: language, 2: code, index }) => ({
    language,
    code,
    place: `${path}:${text.slice(0, index).split("\n").length}`,
  }));
  return { path, text, blocks, prose: text.replace(FENCED, "") };
}

/** A page's relative links and pictures, each with the file that it means. */
export function linksIn(page) {
  const prose = readPage(page).prose.replace(/`[^`\n]*`/g, "");
  return [...prose.matchAll(/\]\(([^)\s]+)\)|\b(?:src|href)="([^"]+)"/g)]
    .map(([, markdown, html]) => markdown ?? html)
    .filter((link) => !/^\w+:/.test(link))
    .map((link) => {
      const [path, anchor] = link.split("#");
      return { page, file: path ? join(dirname(page), path) : page, anchor };
    });
}

/** As GitHub makes them. */
export function anchorsIn(page) {
  return [...readPage(page).prose.matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}
