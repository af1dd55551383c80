// The page's address holds all that decides what is shown, so that a link shows the same.
import { useMemo, useSyncExternalStore } from "react";

export type Changes = Record<string, string | string[] | undefined>;

export type ViewName =
  | "fleet"
  | "functions"
  | "function"
  | "flame"
  | "errors"
  | "crashes"
  | "explain"
  | "probes"
  | "snapshots"
  | "snapshot"
  | "diff"
  | "timeline";

/** The parameters that stay from one view to the next. */
const SCOPE = ["service", "label", "since", "until"];

function subscribe(notify: () => void) {
  addEventListener("popstate", notify);
  return () => removeEventListener("popstate", notify);
}

export function useAddress(): URLSearchParams {
  const search = useSyncExternalStore(subscribe, () => location.search);
  return useMemo(() => new URLSearchParams(search), [search]);
}

export const useParameter = (name: string) => useAddress().get(name) ?? "";

function changed(parameters: URLSearchParams, changes: Changes) {
  for (const [name, values] of Object.entries(changes)) {
    parameters.delete(name);
    for (const value of [values].flat()) if (value) parameters.append(name, value);
  }
  return `?${parameters}`;
}

/** This view, with some parameters changed. An empty value removes one. */
export const here = (changes: Changes) => changed(new URLSearchParams(location.search), changes);

/** Another view of the same service, labels and time range. */
export function there(view: ViewName, changes: Changes = {}) {
  const scope = [...new URLSearchParams(location.search)].filter(([name]) => SCOPE.includes(name));
  return changed(new URLSearchParams([["view", view], ...scope]), changes);
}

/** With `replace`, the Back button skips the address that is left. */
export function go(address: string, { replace = false } = {}) {
  const view = () => new URLSearchParams(location.search).get("view");
  const before = view();
  history[replace ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
  if (view() !== before) scrollTo(0, 0);
}
