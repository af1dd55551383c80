import type { FunctionStatistics, GetFunctionResponse, Neighbour } from "#proto/profile_query";
import { QueryService } from "#proto/query";
import { there, useParameter } from "#src/address/address.ts";
import { useScope } from "#src/address/scope.ts";
import { useAnswer } from "#src/api/answers.ts";
import { DataTable } from "#src/components/DataTable.tsx";
import { Bar, Page, Panel } from "#src/components/layout.tsx";
import { FunctionLink, LinkButton } from "#src/components/Link.tsx";
import { QualityNotes } from "#src/components/QualityNotes.tsx";
import { Answer, Empty, Prose } from "#src/components/states.tsx";
import { countText, durationText, shareOf } from "#src/text/format.ts";

import { FIGURES, FigureText } from "./figures.tsx";
import { HeatMap } from "./HeatMap.tsx";
import { RateChart } from "./RateChart.tsx";

function Tiles({ row }: { row: FunctionStatistics }) {
  return (
    <dl className="tiles panel">
      {FIGURES.filter(({ name }) => name !== "awaited" || row.awaitedNs > 0).map((figure) => (
        <div key={figure.name}>
          <dt>{figure.title}</dt>
          <dd>
            <FigureText figure={figure} row={row} />
            <small className="dim">{figure.range?.(row)}</small>
          </dd>
        </div>
      ))}
    </dl>
  );
}

function Neighbours({ title, rows, total }: { title: string; rows: Neighbour[]; total: bigint }) {
  return (
    <Panel title={title} detail={rows.length === 0 && "None in Python"}>
      {rows.length > 0 && (
        <DataTable
          label={title}
          rows={rows}
          columns={[
            {
              title: "Function",
              kind: "wide",
              cell: ({ name }) => (name ? <FunctionLink name={name} /> : "No Python caller"),
            },
            { title: "", cell: (row) => <Bar share={Math.min(1, shareOf(row.totalNs, total))} /> },
            { title: "Calls", kind: "number", cell: (row) => countText(row.calls) },
            { title: "Total", kind: "number", cell: (row) => durationText(row.totalNs) },
          ]}
        />
      )}
    </Panel>
  );
}

function Detail({ name, answer }: { name: string; answer: GetFunctionResponse }) {
  const { statistics, steps } = answer;
  const total = statistics?.totalNs ?? 0n;
  return (
    <>
      <QualityNotes quality={answer.quality} />
      {statistics && <Tiles row={statistics} />}
      <Panel title="Latency" detail="Drag over the slow calls to explain them">
        <HeatMap name={name} steps={steps} />
      </Panel>
      <div className="columns">
        <Panel title="Calls a second" detail="Drag to zoom in">
          <RateChart steps={steps} field="calls" />
        </Panel>
        <Panel title="Errors a second">
          <RateChart steps={steps} field="errors" />
        </Panel>
        <Neighbours title="Callers" rows={answer.callers} total={total} />
        <Neighbours title="Callees" rows={answer.callees} total={total} />
      </div>
    </>
  );
}

export function FunctionDetail() {
  const scope = useScope();
  const name = useParameter("name");
  const answer = useAnswer(
    QueryService.method.getFunction,
    (now) => ({ selection: scope.selection(now), name, maxSteps: 120 }),
    { every: scope.every },
  );
  const { function: code, errors = 0n, p99 } = answer.data?.statistics ?? {};
  const target = name;
  return (
    <Page
      title={<span className="code">{name}</span>}
      detail={code?.file && `${code.file}:${code.firstLine}`}
      actions={
        <>
          {errors > 0 && (
            <LinkButton variant="filled" href={there("explain", { target, failed: "1" })}>
              Explain failures
            </LinkButton>
          )}
          {p99 && (
            <LinkButton href={there("explain", { target, over: durationText(p99.ns) })}>
              Explain slowest 1%
            </LinkButton>
          )}
          <LinkButton href={there("probes", { target })}>Probe</LinkButton>
          <LinkButton href={there("snapshots", { target })}>Snapshots</LinkButton>
          <LinkButton href={there("flame", { search: name })}>In flame graph</LinkButton>
        </>
      }
    >
      <Answer
        of={answer}
        missing={(message) => (
          <Empty title="No calls of this function in this range">
            <Prose text={message} />
          </Empty>
        )}
      >
        {(data) => <Detail name={name} answer={data} />}
      </Answer>
    </Page>
  );
}
