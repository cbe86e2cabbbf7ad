import { OpenAPIHono, type RouteConfig } from "@hono/zod-openapi";
import { z } from "zod";
import { version } from "../../package.json";
import type { Endpoint } from "./app.ts";
import { errorSchema } from "./errors.ts";

type Content = NonNullable<NonNullable<RouteConfig["request"]>["body"]>["content"];

function json(schema: z.ZodType): Content {
  // The generator augments ZodType, and whether tsc then sees one type or two depends on file order.
  return { "application/json": { schema } } as unknown as Content;
}

function routeOf(tag: string, endpoint: Endpoint): RouteConfig {
  const { method, path, summary, roles, query, body, response, produces = [], status = 200 } = endpoint;
  const names = path.match(/(?<=\{)\w+/g) ?? [];
  const content = {
    ...Object.fromEntries(produces.map((type) => [type, { schema: z.string() }])),
    ...(response && json(response)),
  };
  return {
    method,
    path,
    summary,
    operationId: method + path.replace(/^\/api/, "").replace(/\W+(\w?)/g, (_, next) => next.toUpperCase()),
    tags: [tag],
    security: roles === "public" ? [] : [{ bearer: [] }],
    "x-roles": roles === "public" ? ["public"] : roles,
    request: {
      params: z.object(Object.fromEntries(names.map((name) => [name, z.string()]))),
      query,
      body: body && { required: true, content: json(body) },
    },
    responses: {
      ...(Object.keys(content).length > 0
        ? { [status]: { description: "Done.", content } }
        : { 204: { description: "Done." } }),
      default: { description: "A refusal that names its cause.", content: json(errorSchema) },
    },
  };
}

export function openApiDocument(groups: Record<string, Endpoint[]>): object {
  const app = new OpenAPIHono();
  app.openAPIRegistry.registerComponent("securitySchemes", "bearer", {
    type: "http",
    scheme: "bearer",
    description: "A Trimtab key or the operator token. Each operation's x-roles says who may call it.",
  });
  for (const [tag, endpoints] of Object.entries(groups)) {
    for (const endpoint of endpoints) app.openAPIRegistry.registerPath(routeOf(tag, endpoint));
  }
  return app.getOpenAPI31Document({ openapi: "3.1.0", info: { title: "Trimtab", version } });
}
