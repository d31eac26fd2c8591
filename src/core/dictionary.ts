/** A record that is safe to key with outside text: `constructor` and `__proto__` are ordinary keys in it. */
export function dictionary<T>(entries?: Record<string, T>): Record<string, T> {
  return Object.assign(Object.create(null), entries);
}
