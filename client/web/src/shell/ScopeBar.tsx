import { Button, MultiSelect, Select } from "@mantine/core";
import { useClipboard } from "@mantine/hooks";

import { go, here, there } from "#src/address/address.ts";
import { momentOf, useScope } from "#src/address/scope.ts";
import { answers } from "#src/api/answers.ts";

import { RangePicker } from "./RangePicker.tsx";
import { useFleet } from "./useFleet.ts";
import { VIEWS } from "./views.ts";

/** One function or snapshot means nothing in another service, so this goes up to its tab. */
function chooseService(service: string | null) {
  const name = new URLSearchParams(location.search).get("view");
  const view = VIEWS.find((view) => view.name === name) ?? VIEWS[0];
  go(there(view.under ?? view.name, { service: service ?? "", label: [] }));
}

/** A process has one value for a key, so the latest choice replaces an earlier one. */
function chooseLabels(pairs: string[]) {
  go(here({ label: [...new Map(pairs.map((pair) => [pair.split("=")[0], pair])).values()] }));
}

export function ScopeBar() {
  const scope = useScope();
  const { services, labels } = useFleet();
  const clipboard = useClipboard();

  // "The last hour" would be another hour by the time that someone follows the link.
  const copyLink = () => {
    const pinned = (text: string) => new Date(momentOf(text || "0s", Date.now())).toISOString();
    const address = here({ since: pinned(scope.since), until: pinned(scope.until) });
    clipboard.copy(new URL(address, location.href).href);
  };

  return (
    <div className="scope">
      <Select
        aria-label="Service"
        placeholder="Service"
        w={200}
        searchable
        allowDeselect={false}
        withScrollArea={false}
        limit={100}
        data={[...new Set([...services, scope.service])].filter(Boolean)}
        value={scope.service || null}
        onChange={chooseService}
      />
      <MultiSelect
        aria-label="Labels"
        placeholder={scope.labels.length > 0 ? "" : "All labels"}
        nothingFoundMessage="No labels"
        miw={200}
        searchable
        withScrollArea={false}
        limit={100}
        data={[...new Set([...labels, ...scope.labels])]}
        value={scope.labels}
        onChange={chooseLabels}
      />
      <div className="actions">
        <RangePicker />
        <Button variant="default" title="Key: r" onClick={() => void answers.invalidateQueries()}>
          Refresh
        </Button>
        <Button variant="default" onClick={copyLink}>
          {clipboard.copied ? "Copied" : "Copy link"}
        </Button>
      </div>
    </div>
  );
}
