import { useMemo } from "react";

import type { FunctionStep } from "#proto/profile_query";
import { go, there } from "#src/address/address.ts";
import { usePalette } from "#src/charts/palette.ts";
import { extentOf, StepPlot, type Drawing } from "#src/charts/StepPlot.tsx";
import { Empty } from "#src/components/states.tsx";
import { counted, durationText, percentileText } from "#src/text/format.ts";

/** Round durations from `low` to `high`, few enough to label. */
function ticksBetween(low: number, high: number) {
  const multiples = high / low > 300 ? [1] : high / low > 20 ? [1, 3] : [1, 2, 5];
  return Array.from({ length: 15 }, (_, power) =>
    multiples.map((multiple) => multiple * 10 ** power),
  )
    .flat()
    .filter((tick) => tick >= low && tick <= high);
}

function describe(step: FunctionStep, ns: number) {
  const bucket = step.durations.find(({ lowNs, highNs }) => lowNs <= ns && ns < highNs);
  return (
    <>
      {bucket && (
        <b>
          {counted(bucket.calls, "call")} of {durationText(bucket.lowNs)} to{" "}
          {durationText(bucket.highNs)}
        </b>
      )}
      <div>
        p50 {percentileText(step.statistics?.p50)}, p99 {percentileText(step.statistics?.p99)}
      </div>
    </>
  );
}

export function HeatMap({ name, steps }: { name: string; steps: FunctionStep[] }) {
  const palette = usePalette();
  const drawing = useMemo((): Drawing | undefined => {
    const buckets = steps.flatMap((step) => step.durations);
    if (buckets.length === 0) return undefined;
    const low = Math.max(1, Math.min(...buckets.map(({ lowNs }) => Number(lowNs))) / 1.6);
    const high = Math.max(...buckets.map(({ highNs }) => Number(highNs))) * 1.6;
    const most = Math.max(2, ...buckets.map(({ calls }) => Number(calls)));
    return {
      steps,
      height: 250,
      scale: { distr: 3, range: () => [low, high] },
      axis: {
        splits: ticksBetween(low, high),
        filter: (_, ticks) => ticks,
        values: (_, ticks) => ticks.map((tick) => durationText(tick)),
      },
      draw: (plot) => {
        const at = (ns: bigint) => Math.round(plot.valToPos(Math.max(low, Number(ns)), "y", true));
        for (const step of steps) {
          const [left, width] = extentOf(plot, step);
          for (const { lowNs, highNs, calls } of step.durations) {
            plot.ctx.fillStyle = palette.ofHeat(Math.log(Number(calls) || 1) / Math.log(most));
            const top = at(highNs);
            plot.ctx.fillRect(left, top, Math.max(1, width - 1), Math.max(2, at(lowNs) - top));
          }
        }
      },
      describe,
      dragsUp: true,
      onDrag: (from, to, ns) =>
        go(there("explain", { target: name, over: durationText(ns, 2), from, to })),
    };
  }, [name, steps, palette]);
  if (!drawing) return <Empty title="No call was seen from start to end" />;
  return <StepPlot label="Heat map of durations over time" drawing={drawing} />;
}
