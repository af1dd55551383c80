import type { ErrorGroup } from "#proto/error_query";
import { QueryService } from "#proto/query";
import { here, there, useParameter } from "#src/address/address.ts";
import { useScope } from "#src/address/scope.ts";
import { useAnswer } from "#src/api/answers.ts";
import { DataTable } from "#src/components/DataTable.tsx";
import { Page, Panel, Tag } from "#src/components/layout.tsx";
import { Link, LinkButton, SnapshotLink } from "#src/components/Link.tsx";
import { Answer, Empty, Note } from "#src/components/states.tsx";
import { commandText, counted, countText, timeText } from "#src/text/format.ts";
import { FrameText } from "#src/values/Stack.tsx";
import { peersOf, SnapshotBody } from "#src/views/snapshots/SnapshotBody.tsx";

import { Coverage } from "./Coverage.tsx";

const keyOf = ({ type, origin }: ErrorGroup) => `${type}@${origin?.function?.name}:${origin?.line}`;

function Count({ group: { count, estimatedCount } }: { group: ErrorGroup }) {
  if (count === estimatedCount) return countText(count);
  return <span title={`${countText(count)} were seen`}>≈{countText(estimatedCount)}</span>;
}

function Group({ group: { type, origin, catchSites, example } }: { group: ErrorGroup }) {
  return (
    <>
      <Panel
        title={type}
        detail={
          example ? (
            <>
              The latest example is <SnapshotLink id={example.id} />
            </>
          ) : (
            "No example in this range"
          )
        }
        actions={
          <>
            {example && (
              <LinkButton href={there("snapshots", peersOf(example))}>More examples</LinkButton>
            )}
            <LinkButton
              variant="filled"
              href={there("explain", { target: origin?.function?.name, failed: "1" })}
            >
              Explain failures
            </LinkButton>
          </>
        }
      >
        <ul className="frames">
          {catchSites.map(({ frame, count }, index) => (
            <li key={index}>
              {frame ? (
                <>
                  Caught in <FrameText frame={frame} />
                </>
              ) : (
                <Tag tone="bad">not caught</Tag>
              )}{" "}
              <span className="dim">· {counted(count, "time")}</span>
            </li>
          ))}
        </ul>
      </Panel>
      {example && <SnapshotBody snapshot={example} />}
    </>
  );
}

function GroupList({ groups }: { groups: ErrorGroup[] }) {
  const key = useParameter("error");
  const chosen = groups.find((group) => keyOf(group) === key) ?? groups[0];
  return (
    <>
      <div className="panel scrolls">
        <DataTable
          label="Errors"
          rows={groups}
          isCurrent={(group) => group === chosen}
          columns={[
            {
              title: "Exception",
              kind: "wide",
              cell: (group) => (
                <Link href={here({ error: keyOf(group) })} title={group.message}>
                  <b>{group.type}</b> {group.message}
                </Link>
              ),
            },
            {
              title: "Raised in",
              kind: "wide",
              cell: ({ origin }) => <FrameText frame={origin} />,
            },
            { title: "Count", kind: "number", cell: (group) => <Count group={group} /> },
            { title: "First", cell: ({ firstUnixNs }) => timeText(firstUnixNs) },
            { title: "Last", cell: ({ lastUnixNs }) => timeText(lastUnixNs) },
          ]}
        />
      </div>
      {chosen && <Group group={chosen} />}
    </>
  );
}

export function Errors() {
  const scope = useScope();
  // A refresh would replace the example that is being read, so only an empty list refreshes itself.
  const answer = useAnswer(
    QueryService.method.listErrors,
    (now) => ({ selection: scope.selection(now), limit: 200 }),
    { every: (errors) => !errors?.groupCount && scope.every },
  );
  return (
    <Page title="Errors" detail="Exceptions that left your own code, swallowed ones too">
      <Answer of={answer}>
        {(errors) => (
          <>
            <Coverage errors={errors} />
            {errors.groupCount > errors.groups.length && (
              <Note>
                These are the {errors.groups.length} most frequent of {countText(errors.groupCount)}
                . <code>{commandText("frametap", "errors", scope.service, "--limit", "0")}</code>{" "}
                lists all.
              </Note>
            )}
            {errors.groups.length > 0 ? (
              <GroupList groups={errors.groups} />
            ) : (
              <Empty
                title="No exceptions in this range"
                command={commandText("frametap", "errors", scope.service, "--since", "7d")}
              >
                Choose a longer range, or run:
              </Empty>
            )}
          </>
        )}
      </Answer>
    </Page>
  );
}
