// The session's token. It is kept in localStorage, which belongs to one origin, port included. A
// cookie would go to every port of the host, and along with requests that other sites make.
import { useSyncExternalStore } from "react";

const KEY = "frametap-token";

export const readToken = () => localStorage.getItem(KEY);

export function writeToken(token: string | null) {
  if (token === null) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, token);
  dispatchEvent(new Event("storage")); // The browser tells only the other tabs.
}

function subscribe(notify: () => void) {
  addEventListener("storage", notify);
  return () => removeEventListener("storage", notify);
}

export const useToken = () => useSyncExternalStore(subscribe, readToken);

/** The token that `frametap dashboard` put in the address, which then holds it no more. */
export function takeTokenFromAddress(): string | null {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token !== null) history.replaceState(null, "", location.pathname + location.search);
  return token;
}
