import type { ComponentType } from "react";

import type { ViewName } from "#src/address/address.ts";
import { Crashes } from "#src/views/errors/Crashes.tsx";
import { Errors } from "#src/views/errors/Errors.tsx";
import { Explain } from "#src/views/explain/Explain.tsx";
import { Flame } from "#src/views/flame/Flame.tsx";
import { Fleet } from "#src/views/Fleet.tsx";
import { FunctionDetail } from "#src/views/functions/FunctionDetail.tsx";
import { Functions } from "#src/views/functions/Functions.tsx";
import { Probes } from "#src/views/probes/Probes.tsx";
import { Diff } from "#src/views/snapshots/Diff.tsx";
import { Snapshot } from "#src/views/snapshots/Snapshot.tsx";
import { Snapshots } from "#src/views/snapshots/Snapshots.tsx";
import { Timeline } from "#src/views/timeline/Timeline.tsx";

interface View {
  name: ViewName;
  title: string;
  Component: ComponentType;
  /** It has no tab of its own, and belongs to this one. */
  under?: ViewName;
}

export const VIEWS: [View, ...View[]] = [
  { name: "fleet", title: "Fleet", Component: Fleet },
  { name: "functions", title: "Functions", Component: Functions },
  { name: "function", title: "Function", Component: FunctionDetail, under: "functions" },
  { name: "flame", title: "Flame graph", Component: Flame },
  { name: "errors", title: "Errors", Component: Errors },
  { name: "crashes", title: "Crashes", Component: Crashes },
  { name: "explain", title: "Explain", Component: Explain },
  { name: "probes", title: "Probes", Component: Probes },
  { name: "snapshots", title: "Snapshots", Component: Snapshots },
  { name: "snapshot", title: "Snapshot", Component: Snapshot, under: "snapshots" },
  { name: "diff", title: "Two snapshots", Component: Diff, under: "snapshots" },
  { name: "timeline", title: "Timeline", Component: Timeline },
];

export const TABS = VIEWS.filter((view) => !view.under);
