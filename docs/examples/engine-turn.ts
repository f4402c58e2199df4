// An engine: for each line of standard input it gets the prompt, calls the
// model, attaches the metadata to the trace, and reports the turn.
import { createInterface } from "node:readline";

import Anthropic from "@anthropic-ai/sdk";
import { observeOpenAI } from "@langfuse/openai";
import { LangfuseSpanProcessor } from "@langfuse/otel";
import { propagateAttributes, startActiveObservation } from "@langfuse/tracing";
import { NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import OpenAI from "openai";

import * as substrate from "./substrate.js";

const model = substrate.required("MODEL");

interface Reply {
  text: string;
  usage?: substrate.Usage;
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
        return { text, usage: substrate.anthropicUsage(usage) };
      },
      { asType: "generation" },
    );
}

// With a Langfuse of your own, traces go there and each turn is reported as an
// event. Without one they go to Substrate, where the trace is the report, unless
// Substrate is on a Unix socket, which Langfuse's exporter cannot use.
const ownLangfuse = Boolean(process.env.LANGFUSE_BASE_URL);
const traceIsReport = !ownLangfuse && !substrate.socketPath;
const spanProcessors: LangfuseSpanProcessor[] = [];
if (ownLangfuse) spanProcessors.push(new LangfuseSpanProcessor());
if (traceIsReport) {
  const secretKey = await substrate.token();
  spanProcessors.push(new LangfuseSpanProcessor({ baseUrl: substrate.url, publicKey: "substrate", secretKey, mediaUploadEnabled: false }));
}
const tracing = new NodeTracerProvider({ spanProcessors });
tracing.register();

async function chat<F extends "openai" | "anthropic">(format: F, begin: (first: substrate.Prompts[F]) => Conversation<typeof first>) {
  let previous: substrate.Envelope | undefined;
  let conversation: Conversation<substrate.Prompts[F]> | undefined;
  for await (const words of createInterface({ input: process.stdin })) {
    if (!words.trim()) continue;
    await substrate.reportPresence();
    const { prompt, continues } = await substrate.nextPrompt(format, previous);
    const say = (conversation = continues && conversation ? conversation : begin(prompt));
    previous = prompt;

    const { constitution_hash, prefix_hash } = prompt.metadata;
    // Langfuse propagates only strings.
    const metadata = Object.fromEntries(Object.entries(prompt.metadata).map(([key, value]) => [key, String(value)]));
    const text = await propagateAttributes({ metadata: { ...metadata, agent_id: substrate.agent } }, () =>
      startActiveObservation("turn", async (span) => {
        const { text, usage } = await say(prompt, words);
        if (!traceIsReport) {
          // With the trace's id as its own, the turn is the one that Langfuse's scores are about.
          await substrate.reportTurn({ id: span.traceId, input: words, output: text, model, usage, constitution_hash, prefix_hash });
        }
        return text;
      }),
    );
    await spanProcessors[0]?.forceFlush();
    console.log(text);
  }
}

try {
  if (process.argv[2] === "openai") await chat("openai", openAIConversation);
  else if (process.argv[2] === "anthropic") await chat("anthropic", anthropicConversation);
  else throw new Error("usage: engine-turn.ts openai|anthropic");
} finally {
  await tracing.shutdown();
}
