// An engine behind the gateway. Nothing in it knows of Substrate: the address and the key come from the SDKs' own variables.
//   tsx gateway.ts openai|anthropic [stream]     Each line of input is a turn.
import { createInterface } from "node:readline";

import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

const [provider, streams] = process.argv.slice(2);
const model = process.env.MODEL ?? "";
const system = "Teach fractions.";
const tool = { name: "next_exercise", description: "Gives the child's next exercise.", result: "1/2 + 1/3" };
const show = (text: string) => process.stdout.write(text);

function openAITutor() {
  const client = new OpenAI();
  const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: "system", content: system }];
  const request = { model, messages, tools: [{ type: "function" as const, function: { name: tool.name, description: tool.description } }] };
  return async (words: string) => {
    messages.push({ role: "user", content: words });
    for (;;) {
      const answer = streams
        ? await client.chat.completions.stream(request).on("content", show).finalChatCompletion()
        : await client.chat.completions.create(request);
      const { message } = answer.choices[0];
      if (!streams) show(message.content ?? "");
      messages.push(message);
      if (!message.tool_calls?.length) return;
      for (const call of message.tool_calls) messages.push({ role: "tool", tool_call_id: call.id, content: tool.result });
    }
  };
}

function anthropicTutor() {
  const client = new Anthropic();
  const messages: Anthropic.MessageParam[] = [];
  const tools = [{ name: tool.name, description: tool.description, input_schema: { type: "object" as const } }];
  const request = { model, max_tokens: 1024, system, messages, tools };
  return async (words: string) => {
    messages.push({ role: "user", content: words });
    for (;;) {
      const { content } = streams ? await client.messages.stream(request).on("text", show).finalMessage() : await client.messages.create(request);
      if (!streams) show(content.map((block) => (block.type === "text" ? block.text : "")).join(""));
      messages.push({ role: "assistant", content });
      const calls = content.filter((block) => block.type === "tool_use");
      if (calls.length === 0) return;
      messages.push({ role: "user", content: calls.map(({ id }) => ({ type: "tool_result", tool_use_id: id, content: tool.result })) });
    }
  };
}

const turn = provider === "anthropic" ? anthropicTutor() : openAITutor();
for await (const words of createInterface({ input: process.stdin })) {
  await turn(words);
  show("\n");
}
