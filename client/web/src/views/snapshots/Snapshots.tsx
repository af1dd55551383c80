import { Button, Checkbox, TextInput } from "@mantine/core";

import { QueryService } from "#proto/query";
import { go, here, there, useAddress, useParameter } from "#src/address/address.ts";
import { useListing } from "#src/api/answers.ts";
import { Form } from "#src/components/Form.tsx";
import { CODE_INPUT, FunctionInput } from "#src/components/inputs.tsx";
import { Page } from "#src/components/layout.tsx";
import { Link, LinkButton, SnapshotLink } from "#src/components/Link.tsx";
import { Answer } from "#src/components/states.tsx";
import { useDraft } from "#src/components/useDraft.ts";

import { Groups } from "./Groups.tsx";
import { NoSnapshots, Paging, SummaryNotes, useListingRequest } from "./listing.tsx";
import { SnapshotTable } from "./SnapshotTable.tsx";

function Filters() {
  const { draft, text, flag } = useDraft({ target: "", where: "", group: "", errors: "" });
  return (
    <Form label="Filters" submit={() => go(here({ ...draft, page: "" }))}>
      <FunctionInput className="grows" placeholder="Any" {...text("target")} />
      <TextInput
        {...CODE_INPUT}
        className="grows"
        label="Where"
        placeholder="order.total > 100"
        {...text("where")}
      />
      <TextInput
        {...CODE_INPUT}
        className="grows"
        label="Group by"
        placeholder="order.tenant"
        {...text("group")}
      />
      <Checkbox label="Of exceptions" {...flag("errors")} />
      <Button type="submit">Apply</Button>
    </Form>
  );
}

function Listing() {
  const answer = useListing(QueryService.method.listSnapshots, useListingRequest());
  const picked = useAddress().getAll("pick");
  const pick = (id: string) => {
    const ids = picked.includes(id) ? picked.filter((other) => other !== id) : [...picked, id];
    go(here({ pick: ids.slice(-2) }), { replace: true });
  };
  return (
    <Answer of={answer}>
      {(messages) => {
        const snapshots = messages.flatMap(({ message }) =>
          message.case === "snapshot" ? message.value : [],
        );
        const last = messages.at(-1)?.message;
        const summary = last?.case === "summary" ? last.value : undefined;
        return (
          <>
            <SummaryNotes summary={summary} />
            {snapshots.length === 0 ? (
              <NoSnapshots />
            ) : (
              <div className="panel">
                <SnapshotTable
                  snapshots={snapshots}
                  leading={[
                    {
                      title: "",
                      cell: ({ id }) => (
                        <Checkbox
                          aria-label={`Compare ${id}`}
                          checked={picked.includes(id)}
                          onChange={() => pick(id)}
                        />
                      ),
                    },
                    { title: "Snapshot", cell: ({ id }) => <SnapshotLink id={id} /> },
                  ]}
                />
              </div>
            )}
            <Paging summary={summary} />
          </>
        );
      }}
    </Answer>
  );
}

export function Snapshots() {
  const [group, probe] = [useParameter("group"), useParameter("probe")];
  const [left, right] = useAddress().getAll("pick");
  return (
    <Page
      title="Snapshots"
      detail={
        probe && (
          <>
            Of probe {probe} only. <Link href={here({ probe: "", page: "" })}>Show all</Link>
          </>
        )
      }
      actions={
        right ? (
          <LinkButton variant="filled" href={there("diff", { left, right })}>
            Compare the two
          </LinkButton>
        ) : (
          !group && <span className="dim">Tick {left ? "one more" : "two"} to compare them</span>
        )
      }
    >
      <Filters />
      {group ? <Groups path={group} /> : <Listing />}
    </Page>
  );
}
