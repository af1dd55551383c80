import type { ScaleLinear } from "d3-scale";

import type { Function } from "#proto/function";
import { SpanMark } from "#proto/timeline";
import { FONT, type Palette } from "#src/charts/palette.ts";
import { countText, durationText } from "#src/text/format.ts";

import { firstEndingAfter, LANE_HEIGHT, type Lane } from "./lanes.ts";

export const AXIS_HEIGHT = 24;
const LETTER_WIDTH = 6.1;

export interface Scene {
  lanes: Lane[];
  functions: Function[];
  /** By position in `functions`. */
  colors: string[];
  palette: Palette;
}

type Context = CanvasRenderingContext2D;
type Scale = ScaleLinear<number, number>;

function paintAxis(context: Context, { palette }: Scene, x: Scale, width: number, height: number) {
  const ticks = x.ticks(width / 130);
  const step = (ticks[1] ?? 1) - (ticks[0] ?? 0);
  context.clearRect(0, 0, width, AXIS_HEIGHT);
  for (const tick of ticks) {
    const left = Math.round(x(tick));
    context.globalCompositeOperation = "destination-over";
    context.fillStyle = palette.grid;
    context.fillRect(left, 0, 1, height);
    context.globalCompositeOperation = "source-over";
    context.fillStyle = palette.dim;
    const digits = Math.min(15, Math.max(3, Math.ceil(Math.log10(tick / step + 1)) + 1));
    context.fillText(tick ? durationText(tick, digits) : "0", left + 4, AXIS_HEIGHT / 2);
  }
}

/** Paints at most one span for each pixel, so its time does not grow with the trace. */
function paintLane(
  context: Context,
  scene: Scene,
  lane: Lane,
  x: Scale,
  width: number,
  top: number,
) {
  const { functions, counts, marks } = lane.row!;
  const from = x.invert(0);
  const perPixel = x.invert(1) - from;
  for (let index = firstEndingAfter(lane, from); index < lane.starts.length;) {
    const left = Math.max(0, (lane.starts[index]! - from) / perPixel);
    if (left > width) break;
    const extent = Math.min(width, (lane.ends[index]! - from) / perPixel) - left;
    const drawn = extent > 3 ? extent - 1 : Math.max(1, extent);
    const isRun = counts[index]! > 1;
    context.fillStyle =
      isRun && extent > 8 ? scene.palette.muted : scene.colors[functions[index]!]!;
    context.fillRect(left, top, drawn, LANE_HEIGHT - 1);
    if (marks[index]! & SpanMark.RAISED) {
      context.fillStyle = scene.palette.bad;
      context.fillRect(left, top + LANE_HEIGHT - 3, drawn, 2);
    }
    const room = Math.floor((extent - 8) / LETTER_WIDTH);
    if (room >= 4) {
      const name = isRun
        ? `${countText(counts[index]!)} calls`
        : scene.functions[functions[index]!]!.name;
      context.fillStyle = scene.palette.text;
      const label = name.length > room ? `…${name.slice(1 - room)}` : name;
      context.fillText(label, left + 4, top + LANE_HEIGHT / 2, extent - 8);
    }
    index = firstEndingAfter(
      lane,
      from + (left + Math.max(1, extent) - 0.01) * perPixel,
      index + 1,
    );
  }
}

export function paint(canvas: HTMLCanvasElement, scene: Scene, x: Scale, scrollTop: number) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d")!;
  context.scale(devicePixelRatio, devicePixelRatio);
  context.textBaseline = "middle";
  context.font = FONT;
  const first = Math.floor(scrollTop / LANE_HEIGHT);
  scene.lanes.slice(first, first + height / LANE_HEIGHT + 1).forEach((lane, position) => {
    const top = AXIS_HEIGHT + (first + position) * LANE_HEIGHT - scrollTop;
    if (lane.row) return paintLane(context, scene, lane, x, width, top);
    context.fillStyle = scene.palette.grid;
    context.fillRect(0, top, width, LANE_HEIGHT - 1);
    context.fillStyle = scene.palette.text;
    context.fillText(lane.title!, 8, top + LANE_HEIGHT / 2);
  });
  paintAxis(context, scene, x, width, height);
}
