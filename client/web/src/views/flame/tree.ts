// The collector's list of call paths as a tree, and the part of it that is worth drawing.
import type { FlameNode, FlameResponse } from "#proto/profile_query";

export type Figures = Pick<FlameNode, "calls" | "selfNs" | "totalNs" | "baselineTotalNs">;

export interface Path {
  name: string;
  figures: Figures;
  /** With a baseline it is the sum of both sides, so that paths that are gone still show. */
  width: number;
  /** A hash of the names from the root: it fits in a link, and outlasts a refresh. */
  key: number;
  parent?: Path;
  children: Path[];
}

function hash(text: string) {
  let sum = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) sum = Math.imul(sum ^ text.charCodeAt(i), 0x01000193);
  return sum >>> 0;
}

/** Depth first. The first is a root that stands for all. */
export function pathsOf({ nodes, functionNames }: FlameResponse): [Path, ...Path[]] {
  const all = { calls: 0n, selfNs: 0n, totalNs: 0n, baselineTotalNs: 0n };
  const root: Path = { name: "all", figures: all, width: 0, key: 0, children: [] };
  const paths: [Path, ...Path[]] = [root];
  const stack = [root];
  const hashes = functionNames.map(hash);
  for (const node of nodes) {
    const parent = stack[node.depth]!;
    const path = {
      name: functionNames[node.function]!,
      figures: node,
      width: Number(node.totalNs + node.baselineTotalNs),
      key: (parent.key * 65599 + hashes[node.function]!) % 68719476731,
      parent,
      children: [],
    };
    parent.children.push(path);
    paths.push((stack[node.depth + 1] = path));
    if (parent !== root) continue;
    all.calls += node.calls;
    all.totalNs += node.totalNs;
    all.baselineTotalNs += node.baselineTotalNs;
    root.width += path.width;
  }
  return paths;
}

export interface Matches {
  paths: Set<Path>;
  /** The matches and their callers. */
  leading: Set<Path>;
  /** Nested matches count once. */
  totalNs: bigint;
}

export function matchesOf(paths: Path[], search: string): Matches | undefined {
  if (search === "") return undefined;
  const matches: Matches = { paths: new Set(), leading: new Set(), totalNs: 0n };
  for (const path of paths.slice(1)) {
    if (!path.name.toLowerCase().includes(search.toLowerCase())) continue;
    let isNested = false;
    for (let up: Path | undefined = path; up && !isNested; up = up.parent) {
      isNested = matches.paths.has(up);
      matches.leading.add(up);
    }
    matches.paths.add(path);
    if (!isNested) matches.totalNs += path.figures.totalNs;
  }
  return matches;
}

/** What d3-flame-graph draws. */
export interface Box {
  name: string;
  value: number;
  children: Box[];
  path: Path;
  /** If set, the box stands for these callees of `path`, each too narrow to draw. */
  narrow?: Path[];
}

// The library makes four elements for each box, and a browser slows down with many thousands.
const MOST_BOXES = 900;
const LEAST_PIXELS = 3;

/** The callers of `focus` at full width, and below it all that is wide enough. */
export function boxesOf(focus: Path, pixels: number): Box {
  for (let least = (focus.width * LEAST_PIXELS) / pixels; ; least *= 1.4) {
    let count = 0;
    const boxOf = (path: Path): Box => {
      const children = path.children.filter(({ width }) => width > least).map(boxOf);
      const narrow = path.children.filter(({ width }) => width <= least);
      const value = narrow.reduce((sum, { width }) => sum + width, 0);
      if (value > (focus.width * LEAST_PIXELS) / pixels) {
        children.push({ name: `${narrow.length} more`, value, children: [], path, narrow });
      }
      count += children.length;
      return { name: path.name, value: path.width, children, path };
    };
    let box = boxOf(focus);
    if (count > MOST_BOXES) continue;
    for (let path = focus.parent; path; path = path.parent) {
      box = { name: path.name, value: focus.width, children: [box], path };
    }
    return box;
  }
}

/** Where an arrow key leads. */
export function neighbourOf(path: Path, key: string): Path | undefined {
  const siblings = path.parent?.children ?? [];
  const position = siblings.indexOf(path);
  return {
    ArrowUp: path.parent,
    ArrowDown: path.children[0],
    ArrowLeft: siblings[position - 1],
    ArrowRight: siblings[position + 1],
  }[key];
}
