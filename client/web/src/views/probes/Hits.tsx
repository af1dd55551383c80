import { Button } from "@mantine/core";
import { useEffect } from "react";

import { ControlService, type FollowProbeResponse, type ProbeInfo } from "#proto/control";
import type { Quality } from "#proto/selection";
import type { SnapshotView } from "#proto/snapshot_view";
import { here, there, useParameter } from "#src/address/address.ts";
import { useStream } from "#src/api/useStream.ts";
import { Panel } from "#src/components/layout.tsx";
import { Link, LinkButton } from "#src/components/Link.tsx";
import { QualityNotes } from "#src/components/QualityNotes.tsx";
import { Failure } from "#src/components/states.tsx";
import { idText } from "#src/text/format.ts";
import { SnapshotBody } from "#src/views/snapshots/SnapshotBody.tsx";
import { SnapshotTable } from "#src/views/snapshots/SnapshotTable.tsx";

const KEPT = 100;

interface Followed {
  /** Latest first. */
  hits: SnapshotView[];
  /** It stays, so that what is being read does not change as more come. */
  first?: SnapshotView;
  quality?: Quality;
}

const NONE: Followed = { hits: [] };

function fold(state: Followed, { message }: FollowProbeResponse): Followed {
  if (message.case === "summary") return { ...state, quality: message.value.quality };
  if (message.case !== "hit") return state;
  return {
    hits: [message.value, ...state.hits].slice(0, KEPT),
    first: state.first ?? message.value,
  };
}

/** Only for a probe in the background. One in the foreground would end when we stop following. */
export function Hits({ info }: { info: ProbeInfo }) {
  const { state, running, error, start } = useStream(ControlService.method.followProbe, fold, NONE);
  const probeId = info.probe?.id ?? 0n;
  const follow = () => start({ probeId, skip: info.hits > KEPT ? info.hits - BigInt(KEPT) : 0n });
  // eslint-disable-next-line react-hooks/exhaustive-deps -- More hits are no reason to start over.
  useEffect(follow, [probeId]);
  const chosenId = useParameter("hit");
  const chosen = state.hits.find(({ id }) => id === chosenId) ?? state.first;
  const live = state.hits.length > 0 ? "Live, latest first" : "Waiting for the first";
  return (
    <>
      <Failure error={error} />
      <QualityNotes quality={state.quality} />
      <Panel
        title="Hits"
        detail={running ? <span className="live">{live}</span> : state.hits.length === 0 && "None"}
        actions={
          <>
            {error && <Button onClick={follow}>Follow again</Button>}
            <LinkButton href={there("snapshots", { probe: idText(probeId) })}>
              Filter and compare
            </LinkButton>
          </>
        }
      >
        {state.hits.length > 0 && (
          <div className="scrolls short">
            <SnapshotTable
              snapshots={state.hits}
              currentId={chosen?.id}
              leading={[
                {
                  title: "Snapshot",
                  cell: ({ id }) => (
                    <Link className="code" href={here({ hit: id })}>
                      {id}
                    </Link>
                  ),
                },
              ]}
            />
          </div>
        )}
      </Panel>
      {chosen && <SnapshotBody snapshot={chosen} />}
    </>
  );
}
