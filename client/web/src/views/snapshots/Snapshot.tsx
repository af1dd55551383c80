import { QueryService } from "#proto/query";
import { there, useParameter } from "#src/address/address.ts";
import { useAnswer } from "#src/api/answers.ts";
import { Page } from "#src/components/layout.tsx";
import { LinkButton } from "#src/components/Link.tsx";
import { Answer } from "#src/components/states.tsx";

import { peersOf, SnapshotBody } from "./SnapshotBody.tsx";

export function Snapshot() {
  const id = useParameter("id");
  const answer = useAnswer(QueryService.method.getSnapshot, () => ({ id }));
  const snapshot = answer.data?.snapshot;
  return (
    <Page
      title="Snapshot"
      detail={<span className="code">{id}</span>}
      actions={
        snapshot && (
          <LinkButton href={there("snapshots", { ...peersOf(snapshot), pick: id })}>
            Compare with another
          </LinkButton>
        )
      }
    >
      <Answer of={answer}>
        {({ snapshot }) => snapshot && <SnapshotBody snapshot={snapshot} />}
      </Answer>
    </Page>
  );
}
