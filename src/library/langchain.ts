// trimtab/langchain: middleware for LangChain.js agents.
import { type AgentMiddleware, createMiddleware, tool } from "langchain";
import { retrieveTool } from "../planner/tools/retrieve.ts";
import { langchainMessages } from "./langchain-messages.ts";
import { Middleware, type MiddlewareOptions } from "./middleware.ts";

export type { MiddlewareOptions };

/** A chat model has its name as `model`. One that is given as a string keeps it in its configuration. */
function nameOf(model: object): string | undefined {
  const named = model as { model?: unknown; _defaultConfig?: { model?: unknown } };
  const name = named.model ?? named._defaultConfig?.model;
  return typeof name === "string" ? name : undefined;
}

/** For `createAgent({ middleware })`. It changes what the model is sent, never the agent's state. */
export function trimtabMiddleware(options: MiddlewareOptions = {}): AgentMiddleware {
  const core = new Middleware(langchainMessages, options);
  const { name, description, parameters } = retrieveTool().definition;
  const retrieve = tool((input, { toolCall }) => core.retrieve(toolCall?.id ?? "", input), {
    name,
    description,
    schema: parameters,
  });

  return createMiddleware({
    name: "Trimtab",
    tools: core.isLossless ? [] : [retrieve],
    async wrapModelCall(request, handler) {
      const tools = request.tools.map((each) => ({ name: String(each.name), description: each.description }));
      const { systemMessage, messages, model } = request;
      const outgoing = core.prepare([systemMessage, ...messages], tools, nameOf(model));
      const reply = await handler({ ...request, messages: outgoing.messages.slice(1) });
      for (const call of reply.tool_calls ?? []) outgoing.onCall(call.id ?? "", call.name, call.args);
      return reply;
    },
  });
}
