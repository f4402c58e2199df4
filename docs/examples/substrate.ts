// The calls that an engine makes to Substrate.
import { readFile } from "node:fs/promises";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";

export function required(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`set ${name}`);
  return value;
}

export const url = process.env.SUBSTRATE_URL ?? "http://127.0.0.1:7411";
/** Set if the URL is unix:PATH. The agent cannot take over a socket as it could a port. */
export const socketPath = /^unix:(.+)/.exec(url)?.[1];
export const agent = required("SUBSTRATE_AGENT");

/** The engine's token. The daemon renews the file, so it is read for each call. */
export async function token(): Promise<string> {
  return (await readFile(required("SUBSTRATE_ENGINE_TOKEN_FILE"), "utf8")).trim();
}

export interface Metadata {
  constitution_hash: string;
  constitution_version: number;
  prefix_hash: string;
}

export interface Envelope {
  memory_cursor: string;
  metadata: Metadata;
  warnings: string[];
}

export interface TextBlock {
  type: "text";
  text: string;
  cache_control?: { type: "ephemeral" };
}

/** What each format answers with. */
export interface Prompts {
  json: Envelope & { prefix: string; memory: string; runtime: string };
  anthropic: Envelope & { system: TextBlock[]; user_prefix: TextBlock[] };
  openai: Envelope & {
    messages: { role: "system"; content: string }[];
    prompt_cache_key: string;
    user_prefix: TextBlock[];
  };
}

export interface Usage {
  /** Includes the cached tokens. */
  input_tokens: number;
  cached_tokens?: number;
  output_tokens: number;
}

export interface Turn {
  id: string;
  input: string;
  output: string;
  constitution_hash: string;
  prefix_hash: string;
  model?: string;
  usage?: Usage;
}

async function call(path: string, body?: unknown): Promise<unknown> {
  const headers = { Authorization: `Bearer ${await token()}`, "Content-Type": "application/json" };
  const options = { method: body ? "POST" : "GET", headers, socketPath, signal: AbortSignal.timeout(10_000) };
  // fetch cannot use a Unix socket.
  const answer = await new Promise<http.IncomingMessage>((resolve, reject) =>
    (url.startsWith("https:") ? https : http)
      .request((socketPath ? "http://substrate" : url) + path, options, resolve)
      .on("error", reject)
      .end(body ? JSON.stringify(body) : undefined),
  );
  const content = await text(answer);
  if (answer.statusCode !== 200) throw new Error(`Substrate answered ${answer.statusCode}: ${content}`);
  return JSON.parse(content);
}

/**
 * Gets the prompt for the turn after the one that used `previous`. If the prefix
 * has changed since, `continues` is false and the engine must start a new conversation.
 */
export async function nextPrompt<F extends keyof Prompts>(format: F, previous?: Envelope) {
  const get = async (since = "") => {
    // fresh=true picks up a note that the agent wrote a moment ago.
    const query = new URLSearchParams({ format, since, fresh: "true" });
    return (await call(`/v1/agents/${encodeURIComponent(agent)}/prompt?${query}`)) as Prompts[F];
  };
  if (previous) {
    const prompt = await get(previous.memory_cursor);
    if (prompt.metadata.prefix_hash === previous.metadata.prefix_hash) return { prompt, continues: true };
  }
  return { prompt: await get(), continues: false };
}

/** Call it when the child writes, before getting the prompt. Substrate hears of the turn only afterwards. */
export async function reportPresence(): Promise<void> {
  await call("/v1/events", { type: "activity", agent_id: agent, state: "online" });
}

/** Returns once the turn is on disk. Sending it again stores nothing. */
export async function reportTurn(turn: Turn): Promise<void> {
  await call("/v1/events", { type: "turn", agent_id: agent, ...turn });
}

/** Anthropic counts cached tokens apart from the others, and Substrate among them. */
export function anthropicUsage(usage: {
  input_tokens: number;
  output_tokens: number;
  cache_read_input_tokens?: number | null;
  cache_creation_input_tokens?: number | null;
}): Usage {
  return {
    input_tokens: usage.input_tokens + (usage.cache_read_input_tokens ?? 0) + (usage.cache_creation_input_tokens ?? 0),
    cached_tokens: usage.cache_read_input_tokens ?? undefined,
    output_tokens: usage.output_tokens,
  };
}
