// Stands in for Google's Analytics (`ga4`) or Ads (`ads`) MCP server: their tool names, with made-up figures.
import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const server = new McpServer({ name: process.argv[2], version: "1" });
const tool = (name, shape, run) =>
  server.registerTool(name, { description: name, inputSchema: z.object(shape) }, (input) => ({
    content: [{ type: "text", text: JSON.stringify(run(input)) }],
  }));
const names = z.array(z.string());

if (process.argv[2] === "ga4") {
  const date_ranges = z.array(z.object({ start_date: z.string(), end_date: z.string() }));
  tool("run_report", { property_id: z.string(), date_ranges, dimensions: names, metrics: names }, () => ({
    sessions: 4200,
    project: process.env.GOOGLE_PROJECT_ID,
  }));
  tool("create_property_annotation", { property_id: z.string() }, () => "written");
} else {
  tool("search_search", { customer_id: z.string(), resource: z.string(), fields: names }, () => [
    { "metrics.cost_micros": 310_000_000 },
  ]);
  tool("metadata_get_resource_metadata", { resource_name: z.string() }, () => ({}));
  tool("customers_list_accessible_customers", {}, () => ["1234567890"]);
}
await server.connect(new StdioServerTransport());
