// How the coding agents name their tools, and word what those tools say.

export const PLAN_TOOL = /todo_?write|write_?todos|update_?plan/i;
export const BRIEF_TOOL = /^(?:skill|activate_skill|exit_?plan_?mode|ask_?user\w*|request_user_input)$/i;
export const SUBAGENT_TOOL = /^(?:task|agent|wait_agent|invoke_agent)$/i;
export const THINKING_TOOL = /^think$|sequential_?thinking$/i;
export const EDIT_TOOL = /edit|write_?file|^write$|patch|replace|create_?file/i;
export const FILE_IN_PATCH = /^\*\*\* (?:Update|Add|Delete) File: (.+)$/gm;
/** A person spoke through a result, as when declining a call. */
export const PERSON_SPOKE =
  /user (?:said|doesn't want|provided|has answered)|(?:rejected|denied|declined) by (?:the )?user/i;
