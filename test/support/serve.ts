import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";

/**
 * A loopback HTTP server. `answer({ method, url, headers, body, bytes })` returns `{ status, headers, body }`, where a
 * body that is not text is sent as JSON, or a promise that never settles in order to hang.
 */
export async function serve(answer, port = 0) {
  const requests = [];
  const server = createServer(async (incoming, outgoing) => {
    const bytes = await buffer(incoming).catch(() => undefined);
    if (!bytes) return;
    const url = new URL(incoming.url, `http://${incoming.headers.host}`);
    const request = { method: incoming.method, url, headers: incoming.headers, body: bytes.toString(), bytes };
    requests.push(request);
    const { status = 200, headers = {}, body = "" } = await answer(request);
    const raw = typeof body === "string" || body instanceof Uint8Array;
    outgoing.writeHead(status, { "content-type": raw ? "text/plain" : "application/json", ...headers });
    outgoing.end(raw ? body : JSON.stringify(body));
  });
  await new Promise((resolve) => server.listen(port, "127.0.0.1", resolve));
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    port: server.address().port,
    requests,
    close() {
      server.closeAllConnections();
      return new Promise((resolve) => server.close(resolve));
    },
  };
}

/** A new folder that holds `files`, by relative path. */
export function folderWith(files = {}) {
  const dir = mkdtempSync(join(tmpdir(), "onshift-"));
  const write = (path, content) => {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  };
  for (const [path, content] of Object.entries(files)) write(path, content);
  return { dir, write, close: () => rmSync(dir, { recursive: true, force: true }) };
}
