import { Button } from "@mantine/core";

import { ControlService, ProbeOwner, type ProbeInfo } from "#proto/control";
import { ProbeKind } from "#proto/probe";
import { here, there, useParameter } from "#src/address/address.ts";
import { useScope } from "#src/address/scope.ts";
import { useAnswer, useCommand } from "#src/api/answers.ts";
import { DataTable } from "#src/components/DataTable.tsx";
import { Page } from "#src/components/layout.tsx";
import { Link } from "#src/components/Link.tsx";
import { Answer, Empty, Failure, Note } from "#src/components/states.tsx";
import { commandText, countText, enumWord, idText, timeText } from "#src/text/format.ts";

import { Hits } from "./Hits.tsx";
import { ProbeForm } from "./ProbeForm.tsx";
import { ProbeStateTag } from "./ProbeStateTag.tsx";
import { WhereArmed } from "./WhereArmed.tsx";

const keyOf = (info: ProbeInfo) => idText(info.probe?.id ?? 0n);

function endOf(info: ProbeInfo) {
  if (info.end) return timeText(info.endUnixNs);
  if (info.owner === ProbeOwner.OPTION) return "With the service";
  return info.owner === ProbeOwner.FOREGROUND ? "With its command" : timeText(info.expiryUnixNs);
}

function ProbeList({ probes }: { probes: ProbeInfo[] }) {
  const key = useParameter("probe");
  const chosen = probes.find((info) => keyOf(info) === key);
  const remove = useCommand(ControlService.method.removeProbe);
  const removeButton = ({ probe, end, owner }: ProbeInfo) =>
    !end &&
    owner !== ProbeOwner.OPTION && (
      <Button
        variant="subtle"
        color="red"
        size="compact-xs"
        loading={remove.isPending && remove.variables.probeId === probe?.id}
        onClick={() => remove.mutate({ probeId: probe?.id })}
      >
        Remove
      </Button>
    );
  return (
    <>
      <Failure error={remove.error} />
      <div className="panel scrolls short">
        <DataTable
          label="Probes"
          rows={probes.toReversed()}
          keyOf={keyOf}
          isCurrent={(info) => info === chosen}
          columns={[
            { title: "State", cell: (info) => <ProbeStateTag info={info} status={info.total} /> },
            {
              title: "Kind",
              cell: ({ probe }) =>
                enumWord(ProbeKind[probe?.kind ?? 0]) + (probe?.lines ? ", lines" : ""),
            },
            {
              title: "Function",
              kind: "wide",
              cell: (info) => (
                <Link className="code" href={here({ probe: keyOf(info), hit: "" })}>
                  {info.probe?.target}
                </Link>
              ),
            },
            {
              title: "When",
              kind: "wide",
              cell: ({ probe }) => (
                <span className="code" title={probe?.when}>
                  {probe?.when}
                </span>
              ),
            },
            {
              title: "Hits",
              kind: "number",
              cell: ({ hits, maxHits }) =>
                countText(hits) + (maxHits ? ` of ${countText(maxHits)}` : ""),
            },
            { title: "Ends", cell: endOf },
            { title: "", cell: removeButton },
          ]}
        />
      </div>
      {chosen && <WhereArmed info={chosen} />}
      {chosen?.owner === ProbeOwner.BACKGROUND ? (
        <Hits key={key} info={chosen} />
      ) : (
        chosen && <Link href={there("snapshots", { probe: key })}>Its snapshots</Link>
      )}
    </>
  );
}

export function Probes() {
  const { service } = useScope();
  const answer = useAnswer(ControlService.method.listProbes, () => ({ service }), { every: 1500 });
  const pause = useCommand(ControlService.method.setPaused);
  const paused = answer.data?.pausedServices.includes(service);
  return (
    <Page
      title="Probes"
      detail="Capture calls of the running service"
      actions={
        <Button
          variant="default"
          loading={pause.isPending}
          onClick={() => pause.mutate({ service, paused: !paused })}
        >
          {paused ? "Resume all hooks" : "Pause all hooks"}
        </Button>
      }
    >
      <Failure error={pause.error} />
      {paused && (
        <Note>Every hook in this service is off, so nothing is recorded and no probe fires.</Note>
      )}
      <ProbeForm />
      <Answer of={answer}>
        {({ probes, probeCount }) => (
          <>
            {probeCount > probes.length && (
              <Note>
                Only {countText(probes.length)} of {countText(probeCount)} probes fit.
              </Note>
            )}
            {probes.length > 0 ? (
              <ProbeList probes={probes} />
            ) : (
              <Empty
                title="No probes"
                command={commandText("frametap", "watch", service, "FUNCTION")}
              >
                Add one above, or run:
              </Empty>
            )}
          </>
        )}
      </Answer>
    </Page>
  );
}
