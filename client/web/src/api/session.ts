import { DashboardService } from "#proto/dashboard";

import { call } from "./gateway.ts";
import { writeToken } from "./token.ts";

/** Only the session's own token is kept, and never a lasting one. */
export async function signIn(token: string) {
  const session = await call(DashboardService.method.startSession, {}, { token });
  writeToken(session.token);
}

export function signOut() {
  // The browser forgets the token even if the collector cannot be told.
  const forget = () => writeToken(null);
  call(DashboardService.method.endSession, {}).then(forget, forget);
}
