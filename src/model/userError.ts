/** An error whose message is complete for a user: it names the cause and the next step. */
export class UserError extends Error {}
