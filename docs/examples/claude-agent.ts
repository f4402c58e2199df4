// A recipe for the Claude Agent SDK. It is type-checked, and not run by the tests.
import { randomUUID } from "node:crypto";

import { type HookCallback, query } from "@anthropic-ai/claude-agent-sdk";

import * as substrate from "./substrate.js";

/** What to keep between turns. */
export interface Session {
  id: string;
  prompt: substrate.Envelope;
}

/** The most that a hook may add to a turn. */
const maxContextLength = 10_000;

/** Runs one turn. `workspace` is the folder that holds the agent's `.learner`. */
export async function turn(words: string, workspace: string, session?: Session): Promise<{ reply: string; session: Session }> {
  await substrate.reportPresence();
  let { prompt, continues } = await substrate.nextPrompt("json", session?.prompt);

  // A resumed session keeps its first system prompt, so what changes goes through a hook.
  // If more memory has changed than a hook can carry, a new session gets all of it.
  let additionalContext = [prompt.memory, prompt.runtime].filter(Boolean).join("\n\n");
  if (continues && additionalContext.length > maxContextLength) {
    ({ prompt, continues } = await substrate.nextPrompt("json"));
  }
  if (!continues) additionalContext = prompt.runtime;
  const addContext: HookCallback = async () => ({ hookSpecificOutput: { hookEventName: "UserPromptSubmit", additionalContext } });

  // The SDK renders the system prompt again after it compacts a session, so it is always given whole.
  const whole = continues ? (await substrate.nextPrompt("json")).prompt : prompt;

  for await (const message of query({
    prompt: words,
    options: {
      cwd: workspace,
      resume: continues ? session?.id : undefined,
      systemPrompt: [whole.prefix, whole.memory].filter(Boolean).join("\n\n"),
      settingSources: [], // or the SDK would load instructions and settings that the agent can write
      hooks: { UserPromptSubmit: [{ hooks: [addContext] }] },
    },
  })) {
    if (message.type !== "result") continue;
    if (message.subtype !== "success" || message.is_error) throw new Error(`the turn failed: ${message.subtype}`);
    // A session ends when its prefix changes, so these are the hashes that it began with.
    const { constitution_hash, prefix_hash } = prompt.metadata;
    await substrate.reportTurn({
      id: randomUUID(),
      input: words,
      output: message.result,
      constitution_hash,
      prefix_hash,
      usage: substrate.anthropicUsage(message.usage),
    });
    return { reply: message.result, session: { id: message.session_id, prompt } };
  }
  throw new Error("the turn ended with no result");
}
