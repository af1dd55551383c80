// What the list of snapshots and their groups have in common.
import type { SnapshotsSummary } from "#proto/snapshot_query";
import { here, there, useAddress, useParameter } from "#src/address/address.ts";
import { useScope } from "#src/address/scope.ts";
import { Link, LinkButton } from "#src/components/Link.tsx";
import { QualityNotes } from "#src/components/QualityNotes.tsx";
import { Empty, Note, Prose } from "#src/components/states.tsx";
import { commandText, counted } from "#src/text/format.ts";
import { parseId } from "#src/text/parse.ts";

export function useListingRequest() {
  const scope = useScope();
  const address = useAddress();
  return (now: number) => ({
    selection: scope.selection(now),
    target: address.get("target") ?? "",
    where: address.get("where") ?? "",
    errors: address.has("errors"),
    probeId: parseId(address.get("probe") ?? ""),
    pageToken: address.get("page") ?? "",
    limit: 50n,
  });
}

export function SummaryNotes({ summary }: { summary?: SnapshotsSummary }) {
  if (!summary) return null;
  return (
    <>
      <QualityNotes quality={summary.quality} />
      {summary.unjudged > 0 && (
        <Note>
          {counted(summary.unjudged, "snapshot")} could not be judged: the condition rests on a
          value that was cut or redacted, or on types that do not compare.
        </Note>
      )}
      {summary.hint && (
        <Note>
          <Prose text={summary.hint} />
        </Note>
      )}
    </>
  );
}

export function Paging({ summary }: { summary?: SnapshotsSummary }) {
  return (
    <div className="actions">
      {useParameter("page") && <LinkButton href={here({ page: "" })}>First page</LinkButton>}
      {summary?.more && (
        <LinkButton href={here({ page: summary.nextPageToken })}>Next page</LinkButton>
      )}
    </div>
  );
}

export function NoSnapshots() {
  const { service } = useScope();
  const target = useParameter("target");
  if (useParameter("where")) return <Empty title="No snapshot meets the condition" />;
  return (
    <Empty
      title="No snapshots in this range"
      command={commandText("frametap", "watch", service, target || "FUNCTION")}
    >
      Snapshots come from probes. <Link href={there("probes", { target })}>Add one</Link>, or run:
    </Empty>
  );
}
