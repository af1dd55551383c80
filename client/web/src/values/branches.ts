// The collector lists values by path. This folds the list into a tree, for display.
import type { ListedValue } from "#proto/snapshot_view";

export interface Branch {
  step: string;
  path: string;
  /** Absent for a container that was captured whole. */
  value?: ListedValue;
  children: Map<string, Branch>;
}

const QUOTED = String.raw`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"`;
// A subscript or a name. The last choice makes sure that no character is lost.
const STEP = new RegExp(String.raw`\[(?:${QUOTED}|[^\]'"])*\]|\.?(?:${QUOTED}|[^.['"]+)|.+`, "gs");

export function branchesOf(values: ListedValue[]): Branch[] {
  const root: Branch = { step: "", path: "", children: new Map() };
  for (const value of values) {
    let branch = root;
    for (const step of value.path.match(STEP) ?? []) {
      const path = branch.path + step;
      const child = branch.children.get(step) ?? { step, path, children: new Map() };
      branch.children.set(step, child);
      branch = child;
    }
    branch.value = value;
  }
  return [...root.children.values()];
}

/** The condition that `path` has this value, unless the value has no literal. */
export function equalityOf(path: string, value?: ListedValue): string | undefined {
  if (!value || value.omission || value.redaction) return undefined;
  if (/^(None|True|False)$/.test(value.text)) return `${path} is ${value.text}`;
  return /^(-?\d|b?['"])/.test(value.text) ? `${path} == ${value.text}` : undefined;
}
