import { Autocomplete, Select, TextInput, type AutocompleteProps } from "@mantine/core";
import { useState } from "react";

import { QueryService } from "#proto/query";
import { go, here, useParameter } from "#src/address/address.ts";
import { useScope } from "#src/address/scope.ts";
import { useAnswer } from "#src/api/answers.ts";
import { useFleet } from "#src/shell/useFleet.ts";

export const CODE_INPUT = { classNames: { input: "code" }, spellCheck: false, autoComplete: "off" };

/** Completes the names of the functions that the service has called. */
export function FunctionInput(props: AutocompleteProps) {
  const scope = useScope();
  const [wanted, setWanted] = useState(false);
  const { data } = useAnswer(
    QueryService.method.top,
    (now) => ({ selection: scope.selection(now) }),
    { enabled: wanted },
  );
  return (
    <Autocomplete
      {...CODE_INPUT}
      classNames={{ input: "code", option: "code" }}
      label="Function"
      placeholder="package.module.function, a glob, or file.py:LINE"
      data={data?.functions.map((row) => row.function?.name ?? "")}
      limit={30}
      withScrollArea={false}
      onFocus={() => setWanted(true)}
      {...props}
    />
  );
}

/** Writes a parameter of the address with each key pressed. The `/` key comes here. */
export function SearchInput({ label }: { label: string }) {
  return (
    <TextInput
      type="search"
      aria-label={label}
      placeholder={label}
      w={260}
      value={useParameter("search")}
      onChange={(event) => go(here({ search: event.target.value }), { replace: true })}
    />
  );
}

const EARLIER = [
  { value: "before", label: "The range just before" },
  { value: "1h", label: "An hour earlier" },
  { value: "1d", label: "A day earlier" },
  { value: "7d", label: "A week earlier" },
];

export function BaselineSelect() {
  const baseline = useParameter("baseline");
  const others = new Set([...useFleet().labels, baseline]);
  for (const { value } of [...EARLIER, { value: "" }]) others.delete(value);
  return (
    <Select
      aria-label="Compare with"
      placeholder="Compare with…"
      w={200}
      clearable
      withScrollArea={false}
      data={[
        { group: "Time", items: EARLIER },
        { group: "Label", items: [...others] },
      ]}
      value={baseline || null}
      onChange={(value) => go(here({ baseline: value ?? "", focus: "" }))}
    />
  );
}
