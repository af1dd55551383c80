import { useElementSize } from "@mantine/hooks";
import { scaleLinear } from "d3-scale";
import { select } from "d3-selection";
import { zoom, zoomIdentity, type D3ZoomEvent } from "d3-zoom";
import {
  useEffect,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
  type KeyboardEvent,
  type MouseEvent,
} from "react";

import type { GetTimelineResponse } from "#proto/timeline";
import { usePalette } from "#src/charts/palette.ts";
import { Tip, type Point } from "#src/charts/Tip.tsx";

import { LANE_HEIGHT, lanesOf, spanAt, type Span } from "./lanes.ts";
import { AXIS_HEIGHT, paint } from "./paint.ts";
import { SpanFacts } from "./SpanFacts.tsx";

/** From and to, in nanoseconds since the recording's start. */
export type Stretch = [number, number];

const SHORTEST_STRETCH_NS = 500;

interface Props {
  timeline: GetTimelineResponse;
  stretch: Stretch;
  move: (stretch: Stretch) => void;
}

export function TimelineCanvas({ timeline, stretch: [from, to], move }: Props) {
  const palette = usePalette();
  const { ref: scroller, width, height } = useElementSize<HTMLDivElement>();
  const canvas = useRef<HTMLCanvasElement>(null);
  const [scrollTop, setScrollTop] = useState(0);
  const [hovered, setHover] = useState<{ at: Point; span: Span; view: object }>();
  const [chosen, setChosen] = useState<Span & Pick<GetTimelineResponse, "functions">>();
  const { functions } = timeline;
  const end = Number(timeline.endNs);
  const lanes = useMemo(() => lanesOf(timeline), [timeline]);
  const colors = useMemo(
    () => functions.map(({ name }) => palette.ofFunction(name)),
    [functions, palette],
  );
  const x = useMemo(() => scaleLinear([from, to], [0, width]), [from, to, width]);
  // What is under the pointer changes with any of these.
  const view = useMemo(() => ({ x, lanes, scrollTop }), [x, lanes, scrollTop]);
  const hover = hovered?.view === view ? hovered : undefined;

  useLayoutEffect(() => {
    if (width > 0) paint(canvas.current!, { lanes, functions, colors, palette }, x, scrollTop);
  }, [lanes, functions, colors, palette, x, scrollTop, width, height]);

  // d3-zoom reads the gestures. The stretch is ours, and is handed back to it whenever it changes.
  const gestures = useMemo(() => {
    const whole = scaleLinear([0, end], [0, width]);
    return zoom<HTMLCanvasElement, unknown>()
      .scaleExtent([1, Math.max(1, end / SHORTEST_STRETCH_NS)])
      .translateExtent([
        [0, -Infinity],
        [width, Infinity],
      ])
      .filter((event: WheelEvent) => !event.button && !(event.type === "wheel" && event.shiftKey))
      .on("zoom", ({ transform, sourceEvent }: D3ZoomEvent<HTMLCanvasElement, unknown>) => {
        if (sourceEvent) move(transform.rescaleX(whole).domain() as Stretch);
      });
  }, [end, width, move]);
  useEffect(
    () => void select(canvas.current!).call(gestures).on("dblclick.zoom", null),
    [gestures],
  );
  useEffect(() => {
    const transform = zoomIdentity.scale(end / (to - from)).translate((-from * width) / end, 0);
    select(canvas.current!).property("__zoom", transform);
  }, [from, to, end, width]);

  const show = (middle: number, length: number) => {
    const fitted = Math.min(end, Math.max(SHORTEST_STRETCH_NS, length));
    const start = Math.min(end - fitted, Math.max(0, middle - fitted / 2));
    move([start, start + fitted]);
  };

  const press = (event: KeyboardEvent) => {
    const [middle, length] = [(from + to) / 2, to - from];
    const key =
      { ArrowLeft: "a", ArrowRight: "d", "+": "w", "=": "w", "-": "s" }[event.key] ?? event.key;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key === "a" || key === "d") show(middle + length * (key === "a" ? -0.2 : 0.2), length);
    if (key === "w" || key === "s") show(middle, length * (key === "w" ? 0.6 : 1 / 0.6));
    if (key === "Escape") show(0, end);
  };

  const spanUnder = ({ nativeEvent: { offsetX, offsetY } }: MouseEvent) => {
    if (offsetY < AXIS_HEIGHT) return undefined;
    const lane = lanes[Math.floor((offsetY - AXIS_HEIGHT + scrollTop) / LANE_HEIGHT)];
    return spanAt(lane, x.invert(offsetX), (2 * (to - from)) / width);
  };

  const point = (event: MouseEvent) => {
    const span = spanUnder(event);
    setHover(span && { at: { clientX: event.clientX, clientY: event.clientY }, span, view });
  };

  const choose = (event: MouseEvent) => {
    const span = spanUnder(event);
    setChosen(span && { ...span, functions });
  };

  const fit = (event: MouseEvent) => {
    const span = spanUnder(event);
    if (!span) return;
    const [start, stop] = [span.lane.starts[span.index]!, span.lane.ends[span.index]!];
    show((start + stop) / 2, (stop - start) * 1.1);
  };

  return (
    <div className="panel timeline">
      <div className="status" aria-live="polite">
        {chosen ? (
          <SpanFacts span={chosen} functions={chosen.functions} />
        ) : (
          <span className="dim">
            Wheel or W and S to zoom, drag or A and D to move, double-click a call to fit it, Escape
            to see all.
          </span>
        )}
      </div>
      <div
        ref={scroller}
        className="lanes"
        role="application"
        aria-label="Timeline"
        tabIndex={0}
        onKeyDown={press}
        onScroll={(event) => setScrollTop(event.currentTarget.scrollTop)}
      >
        <div style={{ height: AXIS_HEIGHT + lanes.length * LANE_HEIGHT, minHeight: "100%" }}>
          <canvas
            ref={canvas}
            style={{ width, height }}
            onMouseMove={point}
            onMouseLeave={() => setHover(undefined)}
            onClick={choose}
            onDoubleClick={fit}
          />
        </div>
      </div>
      {hover && (
        <Tip at={hover.at}>
          <SpanFacts span={hover.span} functions={functions} />
        </Tip>
      )}
    </div>
  );
}
