import { onTestFinished } from "vitest";

/** Closes a server, folder or process when the current test ends. */
export function closing(resource) {
  onTestFinished(() => resource.close());
  return resource;
}
