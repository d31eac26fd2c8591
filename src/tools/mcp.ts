import { z } from "zod";
import { listOf } from "../core/schema.js";
import { type McpClient, type McpImage, mcpServerSettings } from "../io/mcp.js";
import type { Tool } from "../models/tool-loop.js";

export const allowedMcpServer = mcpServerSettings.safeExtend({
  tools: listOf(z.string()).describe("The only tools of this server that the model may call. Name read-only ones."),
});

/** The tools of a server that `allows` lets through, named `server__tool`. `keep` words each image. */
export async function mcpTools(
  server: string,
  client: McpClient,
  allows: (tool: string) => boolean,
  signal: AbortSignal,
  keep: (image: McpImage) => Promise<string> = async () => "(an image was left out)",
): Promise<Tool[]> {
  const offered = (await client.listTools(signal)).filter(({ name }) => allows(name));
  return offered.map(({ name, description = name, inputSchema }) => ({
    name: `${server}__${name}`.replace(/[^\w-]/g, "_").slice(0, 64),
    description,
    inputSchema,
    origins: [client.origin(name)],
    async run(input, deadline) {
      const { isError, texts, images, structured } = await client.callTool(
        name,
        input as Record<string, unknown>,
        deadline,
      );
      const said = texts.join("\n") || JSON.stringify(structured ?? "");
      const answer = [said, ...(await Promise.all(images.map(keep)))].join("\n");
      if (isError) throw new Error(answer);
      return answer;
    },
  }));
}
