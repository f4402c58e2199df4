// A conversation through the Claude Agent SDK: each line of standard input is one turn.
import { createInterface } from "node:readline";

import { type Session, turn } from "./claude-agent.js";

const workspace = process.argv[2];
if (!workspace) throw new Error("usage: claude-chat.ts WORKSPACE");

let session: Session | undefined;
for await (const words of createInterface({ input: process.stdin })) {
  if (!words.trim()) continue;
  const result = await turn(words, workspace, session);
  session = result.session;
  console.log(result.reply);
}
