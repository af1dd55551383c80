import type { FunctionStatistics, TopResponse } from "#proto/profile_query";
import { QueryService } from "#proto/query";
import { go, here, useParameter } from "#src/address/address.ts";
import { useScope } from "#src/address/scope.ts";
import { useAnswer } from "#src/api/answers.ts";
import { BaselineNotes } from "#src/components/BaselineNotes.tsx";
import { DataTable, type Column } from "#src/components/DataTable.tsx";
import { BaselineSelect, SearchInput } from "#src/components/inputs.tsx";
import { Bar, Page } from "#src/components/layout.tsx";
import { FunctionLink } from "#src/components/Link.tsx";
import { NoCalls } from "#src/components/NoCalls.tsx";
import { QualityNotes } from "#src/components/QualityNotes.tsx";
import { Answer, Empty, Note } from "#src/components/states.tsx";
import { counted, countText, shareOf } from "#src/text/format.ts";

import { Change, FIGURES, FigureText, SELF, type Figure } from "./figures.tsx";

const LIMIT = 1000;

function FunctionTable({ top, sort, search }: { top: TopResponse; sort: Figure; search: string }) {
  const rows = top.functions.filter((row) => row.function?.name.toLowerCase().includes(search));
  if (top.functions.length === 0) return <NoCalls />;
  if (rows.length === 0) return <Empty title="No function has that in its name" />;
  const most = rows.reduce((most, row) => Math.max(most, Number(sort.amount(row))), 0);
  const figures = FIGURES.filter(
    (figure) => figure.name !== "awaited" || rows.some((row) => row.awaitedNs > 0),
  );
  const comparison: Column<FunctionStatistics>[] = [
    {
      title: `${sort.title} in baseline`,
      kind: "number",
      cell: ({ baseline }) => baseline && <FigureText figure={sort} row={baseline} />,
    },
    { title: "Change", kind: "number", cell: (row) => <Change figure={sort} row={row} /> },
  ];
  return (
    <div className="panel">
      <DataTable
        label="Functions"
        rows={rows}
        keyOf={(row) => row.function?.name ?? ""}
        columns={[
          {
            title: "Function",
            kind: "wide",
            cell: (row) => <FunctionLink name={row.function?.name} />,
          },
          { title: "", cell: (row) => <Bar share={shareOf(sort.amount(row), most)} /> },
          ...figures.map((figure): Column<FunctionStatistics> => ({
            title: figure.title,
            kind: "number",
            cell: (row) => <FigureText figure={figure} row={row} />,
            sort: { active: figure === sort, choose: () => go(here({ sort: figure.name })) },
          })),
          ...(top.baseline ? comparison : []),
        ]}
      />
    </div>
  );
}

export function Functions() {
  const scope = useScope();
  const baseline = useParameter("baseline");
  const search = useParameter("search").toLowerCase();
  const sortName = useParameter("sort");
  const sort = FIGURES.find(({ name }) => name === sortName) ?? SELF;
  const answer = useAnswer(
    QueryService.method.top,
    (now) => ({
      selection: scope.selection(now),
      baseline: scope.baseline(baseline, now),
      order: sort.order,
      limit: search ? 0 : LIMIT, // A search must see them all.
    }),
    { every: !search && scope.every },
  );
  return (
    <Page
      title="Functions"
      detail={answer.data && counted(answer.data.functionCount, "function")}
      actions={
        <>
          <SearchInput label="Search functions" />
          <BaselineSelect />
        </>
      }
    >
      <Answer of={answer}>
        {(top) => (
          <>
            <QualityNotes quality={top.quality} />
            <BaselineNotes baseline={top.baseline} />
            <FunctionTable top={top} sort={sort} search={search} />
            {top.functionCount > top.functions.length && (
              <Note tone="plain">
                These are the first {countText(top.functions.length)}. Search or sort to find the
                others.
              </Note>
            )}
          </>
        )}
      </Answer>
    </Page>
  );
}
