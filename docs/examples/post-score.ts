// A judge that already reports through Langfuse's SDK, pointed at Substrate.
import { randomUUID } from "node:crypto";

import { LangfuseClient } from "@langfuse/client";

const [traceId, name, value, comment] = process.argv.slice(2);
const secretKey = process.env.SUBSTRATE_TOKEN;
if (!value || !secretKey) throw new Error("usage: SUBSTRATE_TOKEN=SOURCE_TOKEN post-score.ts TRACE_ID NAME VALUE [COMMENT]");

const langfuse = new LangfuseClient({
  baseUrl: process.env.SUBSTRATE_URL ?? "http://127.0.0.1:7411",
  publicKey: "substrate",
  secretKey,
});
// The same id again replaces the score. A value that is no number is a category, such as "harsh".
const body = { id: `${name}-${traceId}`, traceId, name, value: Number.isFinite(Number(value)) ? Number(value) : value, comment };
// langfuse.score.create only logs a refusal, so a breach could be lost by a judge that exits with 0.
const { errors } = await langfuse.api.ingestion.batch({
  batch: [{ type: "score-create", id: randomUUID(), timestamp: new Date().toISOString(), body }],
});
if (errors.length > 0) throw new Error(`Substrate refused the score with ${errors[0].status}: ${errors[0].message}`);
