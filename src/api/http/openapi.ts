import * as z from "zod";
import { version } from "../../../package.json";
import type { Endpoint } from "../endpoint.ts";
import { errorSchema } from "./errors.ts";

type JsonSchema = z.core.JSONSchema.BaseSchema;
/** A request is described before its defaults are filled in, and a response after. */
type Convert = (schema: z.ZodType, io: "input" | "output") => JsonSchema;

/** Converts schemas, and gathers those that have an id in `named`. */
function converter(named: Record<string, JsonSchema>): Convert {
  return (schema, io) => {
    const override = ({ jsonSchema }: { jsonSchema: JsonSchema }): void => {
      // A later release may add a field to a response, which a generated client must not refuse.
      if (io === "output" && jsonSchema.additionalProperties === false)
        delete jsonSchema.additionalProperties;
    };
    // Wrapped, because zod never makes a reference of the outermost schema.
    const whole = JSON.stringify(z.toJSONSchema(z.object({ schema }), { io, override }));
    const { $defs, properties } = JSON.parse(whole.replaceAll('"#/$defs/', '"#/components/schemas/'));
    Object.assign(named, $defs);
    return properties.schema;
  };
}

function parametersOf({ path, query }: Endpoint, convert: Convert): object[] {
  const { properties = {}, required = [] } = query ? convert(query, "input") : {};
  const names = path.match(/(?<=\{)\w+/g) ?? [];
  return [
    ...names.map((name) => ({ name, in: "path", required: true, schema: { type: "string" } })),
    ...Object.entries(properties).map(([name, schema]) => ({
      name,
      in: "query",
      required: required.includes(name),
      description: (schema as JsonSchema).description,
      schema,
    })),
  ];
}

function operationOf(tag: string, endpoint: Endpoint, convert: Convert): object {
  const { method, path, summary, roles, body, response, produces = [], status = 200 } = endpoint;
  const json: (...args: Parameters<Convert>) => object = (...args) => ({
    "application/json": { schema: convert(...args) },
  });
  const content = {
    ...Object.fromEntries(produces.map((type) => [type, { schema: { type: "string" } }])),
    ...(response && json(response, "output")),
  };
  return {
    summary,
    operationId: method + path.replace(/^\/api/, "").replace(/\W+(\w?)/g, (_, next) => next.toUpperCase()),
    tags: [tag],
    security: roles === "public" ? [] : [{ bearer: [] }],
    "x-roles": roles === "public" ? ["public"] : roles,
    parameters: parametersOf(endpoint, convert),
    requestBody: body && { required: true, content: json(body, "input") },
    responses: {
      ...(Object.keys(content).length > 0
        ? { [status]: { description: "Done.", content } }
        : { 204: { description: "Done." } }),
      default: { description: "A refusal that names its cause.", content: json(errorSchema, "output") },
    },
  };
}

export function openApiDocument(groups: Record<string, Endpoint[]>): object {
  const schemas: Record<string, JsonSchema> = {};
  const convert = converter(schemas);
  const paths: Record<string, object> = {};
  for (const [tag, endpoints] of Object.entries(groups)) {
    for (const endpoint of endpoints) {
      const { path, method } = endpoint;
      paths[path] = { ...paths[path], [method]: operationOf(tag, endpoint, convert) };
    }
  }
  const bearer = {
    type: "http",
    scheme: "bearer",
    description: "A Trimtab key or the operator token. Each operation's x-roles says who may call it.",
  };
  const components = { securitySchemes: { bearer }, schemas };
  return { openapi: "3.1.0", info: { title: "Trimtab", version }, paths, components };
}
