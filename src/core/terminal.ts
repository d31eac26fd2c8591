import { stripVTControlCharacters, styleText } from "node:util";

type Style = Parameters<typeof styleText>[0];

/** Colour for a terminal, and none for a pipe or where NO_COLOR asks. */
export function paint(style: Style, text: string): string {
  return process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;
}

export function terminalWidth(): number {
  return Math.min(process.stdout.columns || 100, 100);
}

/** Breaks at spaces. A word longer than `width` stays whole. */
export function wrap(text: string, width: number): string[] {
  return text.split("\n").flatMap((paragraph) => {
    const lines: string[] = [];
    for (const word of paragraph.split(" ")) {
      const last = lines.at(-1);
      if (last !== undefined && last.length + word.length < width) lines[lines.length - 1] = `${last} ${word}`;
      else lines.push(word);
    }
    return lines;
  });
}

/** Rows as lines with aligned columns. Colour codes take no room. */
export function alignColumns(rows: string[][]): string[] {
  const visible = (cell: string) => stripVTControlCharacters(cell).length;
  const widths: number[] = [];
  for (const row of rows)
    for (const [index, cell] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, visible(cell));
  return rows.map((row) =>
    row
      .map((cell, index) => cell + " ".repeat(widths[index]! - visible(cell)))
      .join("  ")
      .trimEnd(),
  );
}
