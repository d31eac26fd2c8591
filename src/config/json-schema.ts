import { z } from "zod";
import { configSchema } from "./schema.js";

type Node = z.core.JSONSchema.BaseSchema;

const VARIABLE: Node = { type: "string", pattern: String.raw`\$\{\w+(:-[^}]*)?\}` };

/** The schema of `onshift.yaml` as it is typed: before variables are filled in, and before text is parsed. */
export function configJsonSchema(): string {
  const schema = z.toJSONSchema(configSchema, { io: "input", target: "draft-7", unrepresentable: "any" });
  const typed = { title: "onshift.yaml", ...schema };
  return `${JSON.stringify(admittingVariables(typed), null, 2)}\n`;
}

/** Any value may be a `${VARIABLE}`. A name may not, nor a `type`, by which an editor tells the kinds apart. */
function admittingVariables(node: Node): Node {
  const inner = (child: unknown) => (typeof child === "object" ? admittingVariables(child as Node) : child);
  const { description, default: fallback, ...rest } = node;
  if (node.enum || node.pattern || ["number", "integer", "boolean"].includes(String(node.type))) {
    return { description, default: fallback, anyOf: [rest, VARIABLE] };
  }
  const copy: Record<string, unknown> = { ...node };
  for (const key of ["items", "additionalProperties"]) if (key in copy) copy[key] = inner(copy[key]);
  for (const key of ["anyOf", "oneOf", "allOf"] as const) if (node[key]) copy[key] = node[key].map(inner);
  if (node.properties) {
    copy.properties = Object.fromEntries(Object.entries(node.properties).map(([name, child]) => [name, inner(child)]));
  }
  return copy;
}
