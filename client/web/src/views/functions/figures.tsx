// The figures of a function, as the table and the function's own page both show them.
import { TopOrder, type FunctionStatistics, type Interval } from "#proto/profile_query";
import { changeText, countText, durationText, percentileText } from "#src/text/format.ts";

export interface Figure {
  name: string;
  title: string;
  order: TopOrder;
  amount: (row: FunctionStatistics) => bigint;
  text: (row: FunctionStatistics) => string;
  /** The 95% interval, if the figure is an estimate that has one. */
  range?: (row: FunctionStatistics) => string | undefined;
}

type Sum = "calls" | "errors" | "totalNs" | "selfNs" | "awaitedNs";

function sum(
  title: string,
  order: TopOrder,
  field: Sum,
  within?: (row: FunctionStatistics) => Interval | undefined,
): Figure {
  const format = (amount: bigint) =>
    field.endsWith("Ns") ? (amount ? durationText(amount) : "–") : countText(amount);
  return {
    name: title.toLowerCase(),
    title,
    order,
    amount: (row) => row[field],
    text: (row) => (within?.(row) ? "≈" : "") + format(row[field]),
    range: (row) => {
      const interval = within?.(row);
      return interval && `${interval.low ? format(interval.low) : 0} – ${format(interval.high)}`;
    },
  };
}

function percentile(name: "p50" | "p99", order: TopOrder): Figure {
  return {
    name,
    title: name,
    order,
    amount: (row) => row[name]?.ns ?? 0n,
    text: (row) => percentileText(row[name]),
  };
}

export const SELF = sum("Self", TopOrder.SELF, "selfNs", (row) => row.selfInterval);

export const FIGURES = [
  sum("Calls", TopOrder.CALLS, "calls", (row) => row.callsInterval),
  sum("Errors", TopOrder.ERRORS, "errors"),
  sum("Total", TopOrder.TOTAL, "totalNs", (row) => row.totalInterval),
  SELF,
  sum("Awaited", TopOrder.AWAITED, "awaitedNs"),
  percentile("p50", TopOrder.P50),
  percentile("p99", TopOrder.P99),
];

export function FigureText({ figure, row }: { figure: Figure; row: FunctionStatistics }) {
  const range = figure.range?.(row);
  const failing = figure.order === TopOrder.ERRORS && row.errors > 0;
  return (
    <span className={failing ? "worse" : undefined} title={range && `95% interval: ${range}`}>
      {figure.text(row)}
    </span>
  );
}

export function Change({ figure, row }: { figure: Figure; row: FunctionStatistics }) {
  const [before, after] = [row.baseline ? figure.amount(row.baseline) : 0n, figure.amount(row)];
  const tone = after > before ? "worse" : after < before ? "better" : "dim";
  return <span className={tone}>{changeText(before, after)}</span>;
}
