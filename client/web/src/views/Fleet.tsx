import type { ProcessInfo } from "#proto/process_query";
import { QueryService } from "#proto/query";
import { ProcessState } from "#proto/selection";
import { there } from "#src/address/address.ts";
import { useScope } from "#src/address/scope.ts";
import { useAnswer } from "#src/api/answers.ts";
import { DataTable } from "#src/components/DataTable.tsx";
import { Page, Panel, Tag, Tags } from "#src/components/layout.tsx";
import { Link } from "#src/components/Link.tsx";
import { Answer, Empty, Note } from "#src/components/states.tsx";
import { endText, isCrash } from "#src/text/endings.ts";
import { counted, countText, labelPairs, shareText, timeText } from "#src/text/format.ts";

export function NoServices() {
  return (
    <Empty
      title="No process has reported in this range"
      command="frametap run --service NAME -- python app.py"
    >
      Start a service with the agent. It shows here within seconds.
    </Empty>
  );
}

const isRunning = ({ state }: ProcessInfo) => state === ProcessState.RUNNING;

function State({ info: { state, status, process } }: { info: ProcessInfo }) {
  if (state === ProcessState.SILENT) return <Tag tone="warn">silent</Tag>;
  if (state === ProcessState.RUNNING) {
    return status?.paused ? <Tag tone="warn">paused</Tag> : <Tag tone="good">running</Tag>;
  }
  if (!isCrash(status?.end)) return <Tag>{endText(status?.end)}</Tag>;
  return (
    <Link href={there("crashes", { service: process?.service })}>
      <Tag tone="bad">{endText(status?.end)}</Tag>
    </Link>
  );
}

function Service({ service, processes }: { service: string; processes: ProcessInfo[] }) {
  const running = processes.filter(isRunning);
  const crashes = processes.filter(({ status }) => isCrash(status?.end)).length;
  const share = (field: "overhead" | "recordedShare") => (info: ProcessInfo) =>
    isRunning(info) ? shareText(info.status?.[field] ?? 0) : "–";
  return (
    <Panel
      title={<Link href={there("functions", { service })}>{service}</Link>}
      detail={`${running.length} of ${counted(processes.length, "process", "processes")} running`}
      actions={
        crashes > 0 && (
          <Link href={there("crashes", { service })}>
            <Tag tone="bad">{counted(crashes, "crash", "crashes")}</Tag>
          </Link>
        )
      }
    >
      <DataTable
        label={`Processes of ${service}`}
        rows={[...running, ...processes.filter((info) => !isRunning(info))]}
        columns={[
          { title: "State", cell: (info) => <State info={info} /> },
          { title: "Host", kind: "wide", cell: ({ process }) => process?.host },
          { title: "Pid", kind: "number", cell: ({ process }) => process?.pid },
          { title: "Python", cell: ({ process }) => process?.python },
          {
            title: "Labels",
            kind: "wide",
            cell: ({ process }) => <Tags texts={labelPairs(process?.labels)} />,
          },
          { title: "Calls", cell: ({ process }) => process?.calls },
          { title: "Overhead", kind: "number", cell: share("overhead") },
          { title: "Recorded", kind: "number", cell: share("recordedShare") },
          {
            title: "Dropped",
            kind: "number",
            cell: ({ status }) =>
              status?.dropped ? <Tag tone="warn">{countText(status.dropped)}</Tag> : 0,
          },
          { title: "Started", cell: ({ process }) => timeText(process?.startUnixNs ?? 0n) },
          { title: "Last report", cell: (info) => timeText(info.lastBatchUnixNs) },
        ]}
      />
    </Panel>
  );
}

function byService(processes: ProcessInfo[]) {
  const services = new Map<string, ProcessInfo[]>();
  for (const info of processes) {
    const service = info.process?.service ?? "";
    if (!services.get(service)?.push(info)) services.set(service, [info]);
  }
  return [...services];
}

export function Fleet() {
  const scope = useScope();
  const answer = useAnswer(
    QueryService.method.listProcesses,
    (now) => ({ selection: { ...scope.selection(now), service: "" } }),
    { every: scope.every },
  );
  return (
    <Page title="Fleet" detail="Every service that ran during the range">
      <Answer of={answer}>
        {({ processes, processCount }) => (
          <>
            {processCount > processes.length && (
              <Note>
                Only {countText(processes.length)} of {countText(processCount)} processes fit.
                Choose labels or a shorter range.
              </Note>
            )}
            {processes.length === 0 && <NoServices />}
            {byService(processes).map(([service, processes]) => (
              <Service key={service} service={service} processes={processes} />
            ))}
          </>
        )}
      </Answer>
    </Page>
  );
}
