import { Button, Menu } from "@mantine/core";
import { useMemo, useState, type ReactNode } from "react";

import type { ValueList } from "#proto/snapshot_view";
import { there, type Changes } from "#src/address/address.ts";
import { Link } from "#src/components/Link.tsx";
import { countText } from "#src/text/format.ts";

import { branchesOf, equalityOf, type Branch } from "./branches.ts";
import { ValueText } from "./ValueText.tsx";

const PAGE = 100;
/** A list with more values than this starts folded below its first level. */
const MOST_UNFOLDED = 150;

interface Common {
  /** The parameters that list snapshots like this one. Without them, values cannot be clicked. */
  peers?: Changes;
  /** Paths to point out. */
  marked?: Set<string>;
  unfold: number;
}

function PathMenu({
  branch,
  peers,
  children,
}: {
  branch: Branch;
  peers: Changes;
  children: ReactNode;
}) {
  const { path, value } = branch;
  const [used, setUsed] = useState(false); // A menu for each of many rows would be slow to make.
  const row = (
    <button className="pick" title={path} autoFocus={used} onClick={() => setUsed(true)}>
      {children}
    </button>
  );
  if (!used) return row;
  const equal = equalityOf(path, value);
  const item = (title: string, changes: Changes) => (
    <Menu.Item component={Link} href={there("snapshots", { ...peers, ...changes })}>
      {title}
    </Menu.Item>
  );
  return (
    <Menu defaultOpened position="bottom-start" shadow="md">
      <Menu.Target>{row}</Menu.Target>
      <Menu.Dropdown>
        <Menu.Label className="code">{path}</Menu.Label>
        {equal && item("Only calls with this value", { where: equal })}
        {equal && item("Only calls without it", { where: `not ${equal}` })}
        {item("Only calls that lack this path", { where: `missing(${path})` })}
        {branch.children.size > 0
          ? item("Group by its length", { group: `len(${path})` })
          : item("Group by this path", { group: path })}
        {item("Group by its type", { group: `type(${path})` })}
      </Menu.Dropdown>
    </Menu>
  );
}

function Row({ branch, peers, marked, unfold }: Common & { branch: Branch }) {
  const [open, setOpen] = useState(unfold > 0);
  const { step, path, value, children } = branch;
  const content = (
    <>
      <span className="step">{step}</span> {value && <ValueText value={value} />}
      {!open && children.size > 0 && (
        <span className="dim"> {countText(children.size)} inside</span>
      )}
    </>
  );
  return (
    <li>
      <div className={marked?.has(path) ? "row marked" : "row"}>
        {children.size > 0 && (
          <button
            className="fold"
            aria-label={`Inside ${path}`}
            aria-expanded={open}
            onClick={() => setOpen(!open)}
          />
        )}
        {peers ? (
          <PathMenu branch={branch} peers={peers}>
            {content}
          </PathMenu>
        ) : (
          <span title={path}>{content}</span>
        )}
      </div>
      {open && children.size > 0 && (
        <Rows branches={[...children.values()]} peers={peers} marked={marked} unfold={unfold - 1} />
      )}
    </li>
  );
}

function Rows({ branches, ...common }: Common & { branches: Branch[] }) {
  const [limit, setLimit] = useState(PAGE);
  return (
    <ul>
      {branches.slice(0, limit).map((branch) => (
        <Row key={branch.step} branch={branch} {...common} />
      ))}
      {branches.length > limit && (
        <Button variant="subtle" size="compact-xs" onClick={() => setLimit(limit * 2)}>
          Show more ({countText(branches.length - limit)} left)
        </Button>
      )}
    </ul>
  );
}

export const hasValues = (list?: ValueList): list is ValueList =>
  list !== undefined && (list.values.length > 0 || list.omission !== "");

export function ValueTree({ list, ...common }: Omit<Common, "unfold"> & { list?: ValueList }) {
  const branches = useMemo(() => branchesOf(list?.values ?? []), [list]);
  if (!hasValues(list)) return <div className="values dim">None captured</div>;
  return (
    <div className="values code">
      <Rows
        branches={branches}
        unfold={list.values.length > MOST_UNFOLDED ? 1 : Infinity}
        {...common}
      />
      {list.omission && <div className="value cut">More were cut: {list.omission}</div>}
    </div>
  );
}
