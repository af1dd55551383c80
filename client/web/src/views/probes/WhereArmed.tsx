import type { ProbeInfo } from "#proto/control";
import { DataTable } from "#src/components/DataTable.tsx";
import { Panel, Tags } from "#src/components/layout.tsx";
import { Prose } from "#src/components/states.tsx";
import { countText, labelPairs, processText, shareText } from "#src/text/format.ts";

import { ProbeStateTag } from "./ProbeStateTag.tsx";

export function WhereArmed({ info }: { info: ProbeInfo }) {
  const share = info.total?.examinedShare ?? 1;
  const sampled =
    share < 1 && `It looks at ${shareText(share)} of calls, to stay within its budget`;
  const none = info.processes.length === 0;
  return (
    <Panel
      title="Where it is armed"
      detail={none ? "In no process" : sampled}
      actions={<Tags texts={labelPairs(info.labels)} />}
    >
      {!none && (
        <div className="scrolls short">
          <DataTable
            label="Where it is armed"
            rows={info.processes}
            columns={[
              {
                title: "State",
                cell: ({ status }) => <ProbeStateTag info={info} status={status} />,
              },
              { title: "Process", cell: ({ process }) => processText(process) },
              {
                title: "Why calls make no hit",
                kind: "wide",
                cell: ({ reason }) => (
                  <span className="wraps">
                    <Prose text={reason} />
                  </span>
                ),
              },
              {
                title: "Examined",
                kind: "number",
                cell: ({ status }) => countText(status?.examined ?? 0),
              },
              { title: "Hits", kind: "number", cell: ({ status }) => countText(status?.hits ?? 0) },
            ]}
          />
        </div>
      )}
    </Panel>
  );
}
