/** Something that is wrong with the watch at this moment. It becomes a trouble, told once, if it lasts. */
export interface Condition {
  key: string;
  /** Follows "onshift (name): ". */
  headline: string;
  reason: string;
  remedy?: string;
  /** How long it may last before anybody is told. Default: not at all. */
  patience?: number;
  /** When it began, if that was before this glance. */
  since?: number | undefined;
  /** It withholds `alive`. */
  impairs?: boolean;
  /** Told by notice, and not by page. */
  mild?: boolean;
  /** A larger trouble already says it. Its time still runs. */
  eclipsed?: boolean;
  recovery?: string | undefined;
}

export const DOCTOR = "Run onshift doctor.";
