import type { Scalar } from "../core/event.js";

/** One value of a labelled series, or the columns of a table's row. */
export type Row = Scalar | null | Record<string, Scalar | null>;

/** What a source saw for one signal. Null is absent. */
export type Observation =
  | Scalar
  | null
  /** It could not be read. `rejected` when the credential was the cause. */
  | { unknown: string; rejected?: boolean }
  /** A probe got no answer. That is evidence only while some other source does answer. */
  | { unanswered: string; value: Scalar | null }
  /** A table or labelled series. Each cell becomes a reading with a history of its own. */
  | { rows: [name: string, Row][] }
  /** A value with lines that explain it, such as a log digest. A `novelty` brings the tick forward. */
  | { value: Scalar | null; detail: string[]; novelty?: string | undefined };
