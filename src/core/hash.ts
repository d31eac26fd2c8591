import { createHash } from "node:crypto";

/** Names some content. It is for telling versions apart, not for security. */
export function shortHash(content: string): string {
  return createHash("sha256").update(content).digest("hex").slice(0, 12);
}
