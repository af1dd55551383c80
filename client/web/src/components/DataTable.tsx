import { Button, Table, UnstyledButton } from "@mantine/core";
import { useState, type ReactNode } from "react";

import { countText } from "#src/text/format.ts";

const PAGE = 200;

export interface Column<Row> {
  title: string;
  cell: (row: Row, index: number) => ReactNode;
  /** A number stands to the right. Wide columns share the spare room, and cut what they can't fit. */
  kind?: "number" | "wide";
  sort?: { active: boolean; choose: () => void };
}

interface Props<Row> {
  label: string;
  rows: Row[];
  columns: (Column<Row> | false)[];
  keyOf?: (row: Row) => string;
  isCurrent?: (row: Row) => boolean;
}

export function DataTable<Row>({ label, rows, columns, keyOf, isCurrent }: Props<Row>) {
  const [limit, setLimit] = useState(PAGE);
  const shown = columns.filter((column) => column !== false);
  const wideShare = `${100 / shown.filter(({ kind }) => kind === "wide").length}%`;
  return (
    <div className="table">
      <Table aria-label={label} highlightOnHover verticalSpacing={5} horizontalSpacing={12}>
        <Table.Thead>
          <Table.Tr>
            {shown.map(({ title, kind, sort }, index) => (
              <th
                key={index}
                className={kind}
                style={kind === "wide" ? { width: wideShare } : undefined}
                aria-sort={sort?.active ? "descending" : undefined}
              >
                {sort ? <UnstyledButton onClick={sort.choose}>{title}</UnstyledButton> : title}
              </th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {rows.slice(0, limit).map((row, position) => (
            <Table.Tr key={keyOf?.(row) ?? position} aria-current={isCurrent?.(row)}>
              {shown.map(({ cell, kind }, index) => (
                <td key={index} className={kind}>
                  {cell(row, position)}
                </td>
              ))}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
      {rows.length > limit && (
        <Button variant="subtle" fullWidth onClick={() => setLimit(limit * 2)}>
          Show more ({countText(rows.length - limit)} left)
        </Button>
      )}
    </div>
  );
}
