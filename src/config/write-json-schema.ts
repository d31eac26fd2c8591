import { writeFile } from "node:fs/promises";
import { configJsonSchema } from "./json-schema.js";

await writeFile(new URL("../../onshift.schema.json", import.meta.url), configJsonSchema());
