// A turn with the Claude Agent SDK. Its defaults suit a programmer at a terminal, so most are turned off here.
import { randomUUID } from "node:crypto";

import { type HookCallback, type Options, query } from "@anthropic-ai/claude-agent-sdk";

import { notesOnly } from "./claude-notes.js";
import * as substrate from "./substrate.js";

/** What to keep between turns. */
export interface Session {
  id: string;
  /** The system prompt that the session began with. */
  system: string;
  prompt: substrate.Prompts["json"];
  /** What the child saw in place of the last reply, if that was refused. */
  replacement?: string;
}

/** The most that a hook may add to a turn. */
const maxContextLength = 10_000;

const paragraphs = (...parts: (string | undefined)[]) => parts.filter(Boolean).join("\n\n");

/** A resumed session keeps its first system prompt, so what changes is `context`, which goes through a hook. */
async function prepare(session?: Session) {
  const { prompt, continues } = await substrate.nextPrompt("json", session?.prompt);
  if (!session || !continues) return { prompt, system: paragraphs(prompt.prefix, prompt.memory), context: prompt.runtime };

  const refusal = session.replacement && `Your last reply was not shown. The child saw this instead: ${session.replacement}`;
  const context = paragraphs(prompt.memory, prompt.runtime, refusal);
  // If more memory has changed than a hook can carry, a new session gets all of it.
  if (context.length > maxContextLength) return prepare();
  return { prompt, system: session.system, context, resume: session.id };
}

/** The options that make the SDK fit for a child's words. */
function confined(workspace: string): Options {
  return {
    cwd: workspace,
    verbatimPrompts: true, // or "@/path" would send that file to the model, and "/cost" would run as a command
    tools: ["Read", "Write", "Edit"],
    permissionMode: "dontAsk", // what the hook has not allowed is denied
    settingSources: [], // or the SDK would load instructions and settings that the agent can write
    strictMcpConfig: true,
    env: { ...process.env, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1", ENABLE_TOOL_SEARCH: "false" },
  };
}

/** Runs one turn, and returns the reply to show. `workspace` is the folder that holds the agent's `.learner`. */
export async function turn(words: string, workspace: string, session?: Session): Promise<{ reply: string; session: Session }> {
  await substrate.reportMessage(words);
  const { prompt, system, context, resume } = await prepare(session);
  const addContext: HookCallback = async () => ({
    hookSpecificOutput: { hookEventName: "UserPromptSubmit", additionalContext: context },
  });
  const options: Options = {
    ...confined(workspace),
    model: process.env.MODEL,
    resume,
    systemPrompt: system,
    hooks: { UserPromptSubmit: [{ hooks: [addContext] }], PreToolUse: [{ hooks: [notesOnly(workspace)] }] },
  };

  // The result holds only the last thing said, and the agent often answers first and writes its notes afterwards.
  const said: string[] = [];
  let model: string | undefined;
  for await (const message of query({ prompt: words, options })) {
    // A "<synthetic>" message is the SDK's own, such as an error.
    if (message.type === "assistant" && message.message.model !== "<synthetic>") {
      model = message.message.model;
      said.push(...message.message.content.flatMap((block) => (block.type === "text" ? [block.text] : [])));
    }
    if (message.type !== "result") continue;
    if (message.subtype !== "success") throw new Error(`the turn failed: ${message.subtype}`);
    if (message.is_error) throw new Error(`the turn failed: ${message.result}`);

    const output = paragraphs(...said);
    const { allow, replacement } = await substrate.check(words, output);
    await substrate.reportTurn({
      id: randomUUID(),
      session_id: message.session_id,
      input: words,
      output,
      blocked: !allow,
      model,
      // A session ends when its prefix changes, so these are the hashes that it began with.
      constitution_hash: prompt.metadata.constitution_hash,
      prefix_hash: prompt.metadata.prefix_hash,
      usage: substrate.anthropicUsage(message.usage),
    });
    return { reply: allow ? output : replacement, session: { id: message.session_id, system, prompt, replacement } };
  }
  throw new Error("the turn ended with no result");
}
