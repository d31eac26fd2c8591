import { Failure } from "../core/errors.js";
import type { Runner } from "./run.js";

export const runClaudeCode: Runner = () => Promise.reject(new Failure("the claude-code runner is not available"));
