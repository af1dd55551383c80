import { useMemo } from "react";

import type { FunctionStep } from "#proto/profile_query";
import { go, here } from "#src/address/address.ts";
import { usePalette } from "#src/charts/palette.ts";
import { extentOf, StepPlot, type Drawing } from "#src/charts/StepPlot.tsx";
import { compactText, countText } from "#src/text/format.ts";

export function RateChart({ steps, field }: { steps: FunctionStep[]; field: "calls" | "errors" }) {
  const palette = usePalette();
  const drawing = useMemo((): Drawing => {
    const countOf = (step: FunctionStep) => Number(step.statistics?.[field] ?? 0);
    const rateOf = (step: FunctionStep) =>
      (countOf(step) * 1e9) / Number(step.endUnixNs - step.startUnixNs);
    return {
      steps,
      height: 140,
      scale: { range: [0, Math.max(...steps.map(rateOf)) * 1.1 || 1] },
      axis: { space: 28, values: (_, ticks) => ticks.map(compactText) },
      draw: (plot) => {
        plot.ctx.fillStyle = field === "errors" ? palette.bad : palette.accent;
        const floor = plot.valToPos(0, "y", true);
        for (const step of steps) {
          const [left, width] = extentOf(plot, step);
          const top = plot.valToPos(rateOf(step), "y", true);
          plot.ctx.fillRect(left, top, Math.max(1, width - 1), floor - top);
        }
      },
      describe: (step) =>
        `${compactText(rateOf(step))} a second, ${countText(countOf(step))} in all`,
      onDrag: (since, until) => go(here({ since, until })),
    };
  }, [steps, field, palette]);
  return <StepPlot label={`Rate of ${field} over time`} drawing={drawing} />;
}
