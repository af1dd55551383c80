import { useElementSize } from "@mantine/hooks";
import { useEffect, useRef, useState, type ReactNode } from "react";
import uPlot from "uplot";

import type { FunctionStep } from "#proto/profile_query";
import { momentText, toMs } from "#src/text/format.ts";

import { FONT, usePalette } from "./palette.ts";
import { Tip, type Point } from "./Tip.tsx";

/** What a chart of a function's steps adds to the common frame. Keep it while its data stands. */
export interface Drawing {
  steps: FunctionStep[];
  height: number;
  scale: uPlot.Scale;
  axis: uPlot.Axis;
  draw: (plot: uPlot) => void;
  describe: (step: FunctionStep, y: number) => ReactNode;
  dragsUp?: boolean;
  /** `low` is the value at the lower edge of the drag. */
  onDrag: (since: string, until: string, low: number) => void;
}

/** A step's left edge and width, in the canvas's pixels. */
export function extentOf(plot: uPlot, step: FunctionStep) {
  const at = (unixNs: bigint) => Math.round(plot.valToPos(toMs(unixNs), "x", true));
  return [at(step.startUnixNs), at(step.endUnixNs) - at(step.startUnixNs)] as const;
}

export function StepPlot({ label, drawing }: { label: string; drawing: Drawing }) {
  const palette = usePalette();
  const { ref, width } = useElementSize<HTMLDivElement>();
  const [hover, setHover] = useState<{ at: Point; step: FunctionStep; y: number }>();
  // A refresh in the middle of a drag would lose it.
  const [held, setHeld] = useState<Drawing>();
  const shown = held ?? drawing;
  const host = useRef<HTMLDivElement>(null);

  useEffect(() => {
    const { steps, height, scale, axis, draw, dragsUp, onDrag } = shown;
    if (width === 0 || steps.length === 0) return;
    const stepAt = (plot: uPlot, x: number) =>
      steps.find((step) => toMs(step.endUnixNs) > plot.posToVal(x, "x")) ?? steps.at(-1)!;
    const shadeUnknown = (plot: uPlot) => {
      plot.ctx.fillStyle = palette.grid;
      for (const step of steps.filter((step) => step.processNs === 0n)) {
        const [left, width] = extentOf(plot, step);
        plot.ctx.fillRect(left, plot.bbox.top, width, plot.bbox.height);
      }
    };
    const setCursor = (plot: uPlot) => {
      const { left = -1, top = -1 } = plot.cursor;
      const at = { clientX: plot.rect.left + left, clientY: plot.rect.top + top };
      setHover(left < 0 ? undefined : { at, step: stepAt(plot, left), y: plot.posToVal(top, "y") });
    };
    const setSelect = (plot: uPlot) => {
      const { left, top, width, height } = plot.select;
      const iso = (unixNs: bigint) => new Date(toMs(unixNs)).toISOString();
      const [first, last] = [stepAt(plot, left), stepAt(plot, left + width)];
      if (width === 0) return;
      onDrag(iso(first.startUnixNs), iso(last.endUnixNs), plot.posToVal(top + height, "y"));
    };
    const lines = { stroke: palette.grid, width: 1 };
    const common = { stroke: palette.dim, font: FONT, ticks: { show: false }, grid: lines };
    const times = [toMs(steps[0]!.startUnixNs), toMs(steps.at(-1)!.endUnixNs)];
    const plot = new uPlot(
      {
        width,
        height,
        ms: 1,
        padding: [10, 28, 0, 0],
        legend: { show: false },
        cursor: {
          points: { show: false },
          y: !!dragsUp,
          drag: { x: true, y: dragsUp, setScale: false, dist: 4 },
        },
        scales: { y: scale },
        series: [{}, { paths: () => null, points: { show: false } }],
        axes: [
          {
            ...common,
            size: 28,
            space: 130,
            incrs: [
              1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 10800, 21600, 86400, 604800,
            ].map((s) => s * 1000),
            grid: { show: false },
            values: (_, ticks) => ticks.map(momentText),
          },
          { ...common, size: 62, ...axis },
        ],
        hooks: { draw: [shadeUnknown, draw], setCursor: [setCursor], setSelect: [setSelect] },
      },
      [times, [1, 1]],
      host.current!,
    );
    return () => plot.destroy();
  }, [shown, width, palette]);

  const hold = () => {
    setHeld(shown);
    addEventListener("mouseup", () => setHeld(undefined), { once: true });
  };

  return (
    <div ref={ref} className="plot" onMouseDown={hold} onMouseLeave={() => setHover(undefined)}>
      <div ref={host} role="img" aria-label={label} style={{ height: shown.height }} />
      {hover && (
        <Tip at={hover.at}>
          <div className="dim">
            {momentText(toMs(hover.step.startUnixNs))} – {momentText(toMs(hover.step.endUnixNs))}
          </div>
          {hover.step.processNs
            ? shown.describe(hover.step, hover.y)
            : "Nothing is known of this time"}
        </Tip>
      )}
    </div>
  );
}
