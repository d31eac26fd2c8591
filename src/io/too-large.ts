import { type Failure, refusal } from "../core/errors.js";
import { LIMITS } from "../core/limits.js";
import { formatBytes } from "../core/text.js";

export function tooLarge(subject = "the answer"): Failure {
  return refusal(`${subject} is over the limit of ${formatBytes(LIMITS.responseBytes)}`);
}
