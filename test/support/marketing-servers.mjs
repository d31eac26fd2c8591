// Stand-ins for Google's MCP servers, with their tools' names. The first argument says which.
import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const TOOLS = {
  ga4: { run_report: { sessions: 1200 }, list_google_ads_links: {} },
  ads: { search: { cost_micros: 52_000_000 }, list_accessible_customers: {} },
};
const server = new McpServer({ name: process.argv[2], version: "1" });
for (const [name, answer] of Object.entries(TOOLS[process.argv[2]])) {
  server.registerTool(name, { description: name, inputSchema: z.looseObject({}) }, () => ({
    content: [{ type: "text", text: JSON.stringify({ ...answer, project: process.env.GOOGLE_PROJECT_ID }) }],
  }));
}
await server.connect(new StdioServerTransport());
