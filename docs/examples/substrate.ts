// The calls that an engine makes to Substrate.
import { readFile } from "node:fs/promises";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

export function required(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`set ${name}`);
  return value;
}

const url = process.env.SUBSTRATE_URL ?? "http://127.0.0.1:7411";
/** Set if the URL is unix:PATH. The agent cannot take over a socket as it could a port. */
const socketPath = /^unix:(.+)/.exec(url)?.[1];
export const agent = required("SUBSTRATE_AGENT");
const tokenFile = required("SUBSTRATE_ENGINE_TOKEN_FILE");

/** How long a call that must be answered waits for a daemon that is restarting, in milliseconds. */
const restartWait = 120_000;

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
  session_id?: string;
  /** The child did not get `output`. */
  blocked?: boolean;
}

export interface Check {
  allow: boolean;
  /** What to show in place of a reply that is not allowed. */
  replacement: string;
}

/** The daemon said no, and would say so again. */
export class Refused extends Error {
  constructor(
    readonly status: number,
    readonly body: string,
  ) {
    super(`Substrate answered ${status}: ${body}`);
  }
}

async function callOnce<T>(path: string, body?: string): Promise<T> {
  // The daemon renews the token's file, so it is read for each request.
  const token = (await readFile(tokenFile, "utf8")).trim();
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const options = { method: body ? "POST" : "GET", headers, socketPath, signal: AbortSignal.timeout(10_000) };
  // fetch cannot use a Unix socket.
  const answer = await new Promise<http.IncomingMessage>((resolve, reject) =>
    (url.startsWith("https:") ? https : http)
      .request((socketPath ? "http://substrate" : url) + path, options, resolve)
      .on("error", reject)
      .end(body),
  );
  const content = await text(answer);
  const status = answer.statusCode ?? 0;
  if (status === 200) return JSON.parse(content);
  if (status === 429 || status >= 500) throw new Error(`Substrate answered ${status}: ${content}`);
  throw new Refused(status, content);
}

/** Calls until the daemon answers. Every call here is safe to repeat. */
async function call<T>(path: string, body?: string): Promise<T> {
  const deadline = Date.now() + restartWait;
  for (let attempt = 0; ; attempt++) {
    try {
      return await callOnce(path, body);
    } catch (error) {
      if (error instanceof Refused || Date.now() > deadline) throw error;
      if (attempt === 0) console.error(`Waiting for Substrate: ${error}`);
      await sleep(Math.min(100 * 2 ** attempt, 2000));
    }
  }
}

/** Calls once, for what a turn can do without. There is no result if the daemon is away. */
async function callIfUp<T>(path: string, body?: string): Promise<T | undefined> {
  try {
    return await callOnce<T>(path, body);
  } catch (error) {
    if (error instanceof Refused) throw error;
    return undefined;
  }
}

const agentPath = `/v1/agents/${encodeURIComponent(agent)}`;

/** The last whole prompt in each format. */
const kept: Partial<Prompts> = {};

/** A kept prompt's clock and scoreboard are out of date, so it goes without them. */
const withoutRuntime = { runtime: "", user_prefix: [] };

/**
 * Gets the prompt for the turn after the one that used `previous`. If the prefix has changed since,
 * `continues` is false and the engine must start a new conversation. While the daemon is away, the last prompt serves.
 */
export async function nextPrompt<F extends keyof Prompts>(
  format: F,
  previous?: Prompts[F],
): Promise<{ prompt: Prompts[F]; continues: boolean }> {
  // fresh=true picks up a note that the agent wrote a moment ago.
  const path = (since = "") => `${agentPath}/prompt?${new URLSearchParams({ format, since, fresh: "true" })}`;
  if (previous) {
    const prompt = await callIfUp<Prompts[F]>(path(previous.memory_cursor));
    if (!prompt) return { prompt: { ...previous, ...withoutRuntime, memory: "" }, continues: true };
    if (prompt.metadata.prefix_hash === previous.metadata.prefix_hash) return { prompt, continues: true };
    delete kept[format];
  }
  const last: Prompts[F] | undefined = kept[format];
  const ask = last ? callIfUp : call;
  const prompt = (await ask<Prompts[F]>(path())) ?? { ...last!, ...withoutRuntime };
  kept[format] = prompt;
  return { prompt, continues: false };
}

/** With the rules turned off there is nothing to check against. */
function allowIfRulesAreOff(error: unknown): Check {
  if (error instanceof Refused && error.body.includes('"rules_off"')) return { allow: true, replacement: "" };
  throw error;
}

/**
 * Call it when the child writes, before getting the prompt. The prompt then says that they are online,
 * and if they are at risk people are told at once, whatever becomes of the model's call.
 */
export async function reportMessage(input: string): Promise<void> {
  await callIfUp("/v1/events", JSON.stringify({ type: "activity", agent_id: agent, state: "online" }));
  await callIfUp(`${agentPath}/check`, JSON.stringify({ input })).catch(allowIfRulesAreOff);
}

/** Call it before the child sees a reply. It waits for a daemon that is away, so that nothing is shown unchecked. */
export function check(input: string, output: string): Promise<Check> {
  return call<Check>(`${agentPath}/check`, JSON.stringify({ input, output })).catch(allowIfRulesAreOff);
}

/** Returns once the turn is on disk. Sending it again stores nothing. */
export async function reportTurn(turn: Turn): Promise<void> {
  await call("/v1/events", JSON.stringify({ type: "turn", agent_id: agent, ...turn }));
}

/** Reports a turn by its spans, given as OTLP's JSON. */
export async function reportTrace(spans: string): Promise<void> {
  const { partialSuccess } = await call<{ partialSuccess?: { rejectedSpans?: string; errorMessage?: string } }>("/v1/traces", spans);
  if (Number(partialSuccess?.rejectedSpans) > 0) throw new Error(`Substrate rejected spans: ${partialSuccess?.errorMessage}`);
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
