import { fileURLToPath } from "node:url";

/** The installed package's folder. It is also a workspace: the race example. */
export const PACKAGE_ROOT = fileURLToPath(new URL("../..", import.meta.url));
