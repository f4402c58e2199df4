// An engine: for each line of standard input it gets the prompt, calls the
// model, checks the reply, and reports the turn with the prompt's metadata.
import { createInterface } from "node:readline";

import Anthropic from "@anthropic-ai/sdk";
import { observeOpenAI } from "@langfuse/openai";
import { LangfuseSpanProcessor } from "@langfuse/otel";
import { propagateAttributes, startActiveObservation } from "@langfuse/tracing";
import { JsonTraceSerializer } from "@opentelemetry/otlp-transformer";
import { InMemorySpanExporter, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import OpenAI from "openai";

import * as substrate from "./substrate.js";

const model = substrate.required("MODEL");

interface Reply {
  text: string;
  usage?: substrate.Usage;
  /** Puts other words in the reply's place in the conversation. */
  replace(text: string): void;
}

/**
 * A conversation only ever grows: the system prompt stays as it first was, and what
 * changes goes in front of the child's words. So the provider's cache covers all but the new turn.
 */
type Conversation<P> = (prompt: P, words: string) => Promise<Reply>;

function openAIConversation(first: substrate.Prompts["openai"]): Conversation<typeof first> {
  const client = observeOpenAI(new OpenAI());
  const messages: OpenAI.ChatCompletionMessageParam[] = [...first.messages];
  return async (prompt, words) => {
    messages.push({ role: "user", content: [...prompt.user_prefix, { type: "text", text: words }] });
    const { choices, usage } = await client.chat.completions.create({ model, messages, prompt_cache_key: first.prompt_cache_key });
    const text = choices[0].message.content ?? "";
    messages.push({ role: "assistant", content: text });
    return {
      text,
      replace: (content) => messages.splice(-1, 1, { role: "assistant", content }),
      usage: usage && {
        input_tokens: usage.prompt_tokens,
        cached_tokens: usage.prompt_tokens_details?.cached_tokens,
        output_tokens: usage.completion_tokens,
      },
    };
  };
}

function anthropicConversation(first: substrate.Prompts["anthropic"]): Conversation<typeof first> {
  const client = new Anthropic();
  const messages: Anthropic.MessageParam[] = [];
  return (prompt, words) =>
    startActiveObservation(
      "messages.create",
      async (generation) => {
        messages.push({ role: "user", content: [...prompt.user_prefix, { type: "text", text: words }] });
        generation.update({ model, input: messages });
        const { content, usage } = await client.messages.create({
          model,
          max_tokens: 1024,
          system: first.system,
          messages,
          cache_control: { type: "ephemeral" }, // caches the conversation as well as the system prompt
        });
        generation.update({
          output: content,
          usageDetails: {
            input: usage.input_tokens,
            input_cache_read: usage.cache_read_input_tokens ?? 0,
            input_cache_creation: usage.cache_creation_input_tokens ?? 0,
            output: usage.output_tokens,
          },
        });
        messages.push({ role: "assistant", content });
        const text = content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
        const replace = (content: string) => messages.splice(-1, 1, { role: "assistant", content });
        return { text, replace, usage: substrate.anthropicUsage(usage) };
      },
      { asType: "generation" },
    );
}

// With a Langfuse of your own, traces go there and each turn is reported as an event. Without one the trace
// is the report. It then goes by Substrate's client: Langfuse's exporter takes its key once, and drops what it cannot send.
const ownLangfuse = Boolean(process.env.LANGFUSE_BASE_URL);
const finished = new InMemorySpanExporter();
const keepSpans = { exporter: finished, publicKey: "unused", secretKey: "unused", mediaUploadEnabled: false };
const processor = new LangfuseSpanProcessor(ownLangfuse ? {} : keepSpans);
const tracing = new NodeTracerProvider({ spanProcessors: [processor] });
tracing.register();

async function chat<F extends "openai" | "anthropic">(format: F, begin: (first: substrate.Prompts[F]) => Conversation<typeof first>) {
  let previous: substrate.Prompts[F] | undefined;
  let conversation: Conversation<substrate.Prompts[F]> | undefined;
  for await (const words of createInterface({ input: process.stdin })) {
    if (!words.trim()) continue;
    await substrate.reportMessage(words);
    const { prompt, continues } = await substrate.nextPrompt(format, previous);
    const say = (conversation = continues && conversation ? conversation : begin(prompt));
    previous = prompt;

    const { constitution_hash, prefix_hash } = prompt.metadata;
    // Langfuse propagates only strings.
    const metadata = Object.fromEntries(Object.entries(prompt.metadata).map(([key, value]) => [key, String(value)]));
    const { id, text, usage, replace } = await propagateAttributes({ metadata: { ...metadata, agent_id: substrate.agent } }, () =>
      startActiveObservation("turn", async (span) => ({ id: span.traceId, ...(await say(prompt, words)) })),
    );
    const { allow, replacement } = await substrate.check(words, text);
    if (!allow) replace(replacement);

    await processor.forceFlush();
    if (ownLangfuse || !allow) {
      // With the trace's id as its own, the turn is the one that Langfuse's scores are about.
      await substrate.reportTurn({ id, input: words, output: text, blocked: !allow, model, usage, constitution_hash, prefix_hash });
    } else {
      await substrate.reportTrace(new TextDecoder().decode(JsonTraceSerializer.serializeRequest(finished.getFinishedSpans())));
    }
    finished.reset();
    console.log(allow ? text : replacement);
  }
}

try {
  if (process.argv[2] === "openai") await chat("openai", openAIConversation);
  else if (process.argv[2] === "anthropic") await chat("anthropic", anthropicConversation);
  else throw new Error("usage: engine-turn.ts openai|anthropic");
} finally {
  await tracing.shutdown();
}
