export type Scalar = number | string | boolean;

/** Something live and worth watching: a race, a sale, a deploy. */
export interface WatchedEvent {
  id: string;
  name: string;
  /** What discovery picked, `id` and `name` included. Sources reach these as `{{event.field}}`. */
  fields: Record<string, Scalar>;
}

export function namedEvent(id: string, name = id): WatchedEvent {
  return { id, name, fields: { id, name } };
}
