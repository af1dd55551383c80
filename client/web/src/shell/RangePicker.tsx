import { Button, Popover, TextInput } from "@mantine/core";
import { useState } from "react";

import { go, here } from "#src/address/address.ts";
import { momentOf, useScope, type Scope } from "#src/address/scope.ts";
import { momentText } from "#src/text/format.ts";

const PRESETS: Record<string, string> = {
  "1m": "Last minute",
  "5m": "Last 5 minutes",
  "15m": "Last 15 minutes",
  "1h": "Last hour",
  "6h": "Last 6 hours",
  "1d": "Last day",
  "7d": "Last 7 days",
};

function rangeText({ since, until }: Scope) {
  const text = (moment: string) => momentText(momentOf(moment, Date.now()));
  return (!until && PRESETS[since]) || `${text(since)} – ${until ? text(until) : "now"}`;
}

const toField = (moment: string) =>
  moment && new Date(momentOf(moment, Date.now())).toLocaleString("sv-SE").replace(" ", "T");

const fromField = (field: string) => field && new Date(field).toISOString();

function ExactRange({ choose }: { choose: (since: string, until: string) => void }) {
  const scope = useScope();
  const [since, setSince] = useState(toField(scope.since));
  const [until, setUntil] = useState(toField(scope.until));
  const field = { type: "datetime-local", step: 1, max: "2099-12-31T23:59" };
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        choose(fromField(since), fromField(until));
      }}
    >
      <TextInput {...field} label="From" value={since} onChange={(e) => setSince(e.target.value)} />
      <TextInput {...field} label="To" value={until} onChange={(e) => setUntil(e.target.value)} />
      <Button type="submit" disabled={!since || (until !== "" && until <= since)}>
        Apply
      </Button>
    </form>
  );
}

export function RangePicker() {
  const [opened, setOpened] = useState(false);
  const choose = (since: string, until: string) => {
    setOpened(false);
    go(here({ since, until }));
  };
  return (
    <Popover opened={opened} onChange={setOpened} shadow="md" trapFocus returnFocus>
      <Popover.Target>
        <Button variant="default" title="Time range" onClick={() => setOpened(!opened)}>
          {rangeText(useScope())}
        </Button>
      </Popover.Target>
      <Popover.Dropdown className="ranges">
        <div>
          {Object.entries(PRESETS).map(([since, title]) => (
            <Button
              key={since}
              variant="subtle"
              justify="start"
              fullWidth
              onClick={() => choose(since, "")}
            >
              {title}
            </Button>
          ))}
        </div>
        <ExactRange choose={choose} />
      </Popover.Dropdown>
    </Popover>
  );
}
