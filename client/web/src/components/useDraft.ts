import { useState } from "react";

import { useAddress } from "#src/address/address.ts";

/** A form's fields, which start as the address's parameters and follow them when they change. */
export function useDraft<Name extends string>(defaults: Record<Name, string>) {
  const address = useAddress();
  const names = Object.keys(defaults) as Name[];
  const saved = Object.fromEntries(
    names.map((name) => [name, address.get(name) ?? defaults[name]]),
  ) as Record<Name, string>;
  const base = JSON.stringify(saved);
  const [edits, setEdits] = useState({ base, draft: saved });
  if (edits.base !== base) setEdits({ base, draft: saved });
  const { draft } = edits;
  const set = (name: Name, value: string) => setEdits({ base, draft: { ...draft, [name]: value } });
  return {
    draft,
    /** The properties of an input that holds a text. */
    text: (name: Name) => ({
      value: draft[name],
      onChange: (change: string | { target: { value: string } }) =>
        set(name, typeof change === "string" ? change : change.target.value),
    }),
    /** Those of a checkbox. */
    flag: (name: Name) => ({
      checked: draft[name] !== "",
      onChange: () => set(name, draft[name] ? "" : "1"),
    }),
  };
}
