// The makers' own formats as the clouds serve them: the model moves to the path, and little else changes.
import { anthropic } from "./anthropic/index.ts";
import { chat } from "./chat/index.ts";
import { ModelPath } from "./model-path.ts";
import type { Protocol } from "./protocol.ts";

export function hosted(protocol: Protocol, place: ModelPath): Protocol {
  return {
    ...protocol,
    modelIn: place.modelIn,
    renewal: protocol.renewal && {
      ...protocol.renewal,
      path: (path) => place.plain(path, place.modelIn(path)),
    },
    read(root, path) {
      const conversation = protocol.read(root, path);
      return conversation && { ...conversation, model: place.modelIn(path) };
    },
    writer: {
      ...protocol.writer,
      ask(question, like, path) {
        const { model: _, ...fields } = JSON.parse(protocol.writer.ask(question, like, path).body);
        const anthropic_version = like.root.get("anthropic_version")?.string();
        return {
          path: place.plain(path, question.model),
          body: JSON.stringify({ anthropic_version, ...fields }),
        };
      },
    },
  };
}

export const vertexClaude = hosted(
  anthropic,
  new ModelPath(/^(.*?\/anthropic\/models\/)([^/:?]+)/, ":rawPredict"),
);

export const azureChat = hosted(chat, new ModelPath(/^(.*?\/deployments\/)([^/?]+)/, "/chat/completions"));
