// trimtab/ai: middleware for the Vercel AI SDK.
import { jsonSchema, type LanguageModelMiddleware, type Tool, tool } from "ai";
import { parseObject } from "../json/exact.ts";
import { RETRIEVE, retrieveTool } from "../planner/tools/retrieve.ts";
import { Middleware, type MiddlewareOptions, type Outgoing } from "./middleware.ts";
import { type ModelMessage, modelMessages } from "./model-messages.ts";
import type { Query } from "./retrieval.ts";

export type { MiddlewareOptions };

export interface Trimtab {
  /** For `wrapLanguageModel`. */
  middleware: LanguageModelMiddleware;
  /** To spread among your own tools. Without them, views are lossless and nothing is folded. */
  tools: { [RETRIEVE]: Tool<Query, string> };
}

interface ReplyPart {
  type: string;
  toolCallId?: string;
  toolName?: string;
  input?: string;
}

export function createTrimtab(options: MiddlewareOptions = {}): Trimtab {
  const core = new Middleware(modelMessages, options);
  const requests = new WeakMap<object, Outgoing<ModelMessage>>();
  const notice = (params: object, { type, toolCallId = "", toolName = "", input = "" }: ReplyPart): void => {
    if (type === "tool-call") requests.get(params)?.onCall(toolCallId, toolName, parseObject(input) ?? {});
  };

  const middleware: LanguageModelMiddleware = {
    specificationVersion: "v4",
    async transformParams({ params, model }) {
      const outgoing = core.prepare(params.prompt, params.tools ?? [], model.modelId);
      const changed = { ...params, prompt: outgoing.messages as typeof params.prompt };
      requests.set(changed, outgoing);
      return changed;
    },
    async wrapGenerate({ doGenerate, params }) {
      const reply = await doGenerate();
      for (const part of reply.content) notice(params, part);
      return reply;
    },
    async wrapStream({ doStream, params }) {
      const reply = await doStream();
      const watcher = new TransformStream({
        transform(part, controller): void {
          notice(params, part);
          controller.enqueue(part);
        },
      });
      return { ...reply, stream: reply.stream.pipeThrough(watcher) };
    },
  };

  const { description, parameters } = retrieveTool().definition;
  const retrieve = tool({
    description,
    inputSchema: jsonSchema<Query>(parameters),
    execute: (input, { toolCallId }) => core.retrieve(toolCallId, input),
  });
  return { middleware, tools: { [RETRIEVE]: retrieve } };
}
