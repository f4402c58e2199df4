// Keeps the Claude Agent SDK's file tools to the agent's notes. They run as the engine's user, who can read its token.
import { lstat } from "node:fs/promises";
import path from "node:path";

import type { HookCallback } from "@anthropic-ai/claude-agent-sdk";

/** Reports whether `file` is, or could be made as, a Markdown file under `folder` with no link on the way. */
async function isNote(folder: string, file: string): Promise<boolean> {
  const names = path.relative(folder, file).split(path.sep);
  // Substrate ignores names that begin with a dot, and ".." is one.
  if (names.some((name) => name.startsWith(".")) || !/\.(md|markdown)$/.test(file)) return false;
  let place = folder;
  for (const name of ["", ...names]) {
    place = path.join(place, name);
    try {
      const entry = await lstat(place);
      if (!entry.isDirectory() && !(entry.isFile() && entry.nlink === 1)) return false;
    } catch (error) {
      return (error as NodeJS.ErrnoException).code === "ENOENT";
    }
  }
  return true;
}

/** A `PreToolUse` hook that allows a tool on a note in the workspace's `.learner`, and denies all else. */
export function notesOnly(workspace: string): HookCallback {
  const folder = path.resolve(workspace, ".learner");
  return async (call) => {
    const input = (call.hook_event_name === "PreToolUse" ? call.tool_input : {}) as { file_path?: unknown } | null;
    const file = path.resolve(workspace, String(input?.file_path));
    const decision = (await isNote(folder, file))
      ? // The tool gets the very path that was checked.
        { permissionDecision: "allow" as const, updatedInput: { ...input, file_path: file } }
      : { permissionDecision: "deny" as const, permissionDecisionReason: `Only Markdown files in ${folder} can be read or written.` };
    return { hookSpecificOutput: { hookEventName: "PreToolUse", ...decision } };
  };
}
