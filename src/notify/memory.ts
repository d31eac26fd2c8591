/** Keeps only the `most` latest of a channel's notes whose names start with `prefix`. */
export function forgetOldest(memory: Record<string, string>, prefix: string, most = 500): void {
  const known = Object.keys(memory).filter((name) => name.startsWith(prefix));
  for (const name of known.slice(0, -most)) delete memory[name];
}
