import { useElementSize } from "@mantine/hooks";
import flamegraph from "d3-flame-graph";
import { select } from "d3-selection";
import { useEffect, useRef, useState, type KeyboardEvent, type MouseEvent } from "react";

import { go, there } from "#src/address/address.ts";
import { usePalette, type Palette } from "#src/charts/palette.ts";
import { Tip, type Point } from "#src/charts/Tip.tsx";
import { counted, shareOf } from "#src/text/format.ts";

import { PathFigures } from "./PathFigures.tsx";
import { boxesOf, neighbourOf, type Box, type Matches, type Path } from "./tree.ts";

interface Props {
  root: Path;
  focus: Path;
  matches?: Matches;
  compared: boolean;
  zoom: (path: Path) => void;
}

function colorOf({ path, narrow }: Box, palette: Palette, compared: boolean, matches?: Matches) {
  if (matches) {
    const found = narrow?.some((callee) => matches.leading.has(callee)) ?? matches.paths.has(path);
    return found ? palette.match : palette.muted;
  }
  if (narrow || !path.parent) return palette.muted;
  const { totalNs, baselineTotalNs } = path.figures;
  return compared
    ? palette.ofChange(shareOf(totalNs - baselineTotalNs, totalNs + baselineTotalNs))
    : palette.ofFunction(path.name);
}

const framesOf = (host: HTMLElement) => select(host).selectAll<SVGGElement, { data: Box }>("g");

function boxAt({ target }: MouseEvent) {
  const frame = (target as Element).closest("g");
  return frame ? select<SVGGElement, { data: Box }>(frame).datum().data : undefined;
}

// We show our own, as text.
const NO_TOOLTIP = Object.assign(() => {}, { show() {}, hide() {} });

export function FlameGraph({ root, focus, matches, compared, zoom }: Props) {
  const palette = usePalette();
  const { ref, width } = useElementSize<HTMLDivElement>();
  const host = useRef<HTMLDivElement>(null);
  const [hover, setHover] = useState<{ at: Point; box: Box }>();
  const [moved, setMoved] = useState<{ from: Path; to: Path }>();
  const cursor = moved?.from === focus ? moved.to : focus;

  useEffect(() => {
    if (width === 0) return;
    const chart = flamegraph<Box>()
      .width(width)
      .cellHeight(20)
      .inverted(true)
      .transitionDuration(0)
      .tooltip(NO_TOOLTIP);
    select<HTMLElement, Box>(host.current!).datum(boxesOf(focus, width)).call(chart);
    // The library would zoom within the boxes that it has, which leave the narrow paths out.
    framesOf(host.current!).on("click", null);
    return () => chart.destroy();
  }, [focus, width]);

  useEffect(() => {
    framesOf(host.current!)
      .select("rect")
      .attr("fill", ({ data }) => colorOf(data, palette, compared, matches));
  }, [focus, width, palette, compared, matches]);

  useEffect(() => {
    framesOf(host.current!).classed(
      "cursor",
      ({ data }) => data.narrow?.includes(cursor) ?? data.path === cursor,
    );
  }, [focus, width, cursor]);

  const press = (event: KeyboardEvent) => {
    const to = neighbourOf(cursor, event.key);
    if (to) setMoved({ from: focus, to });
    else if (event.key === "Enter") zoom(cursor);
    else if (event.key === "Escape") zoom(root);
    else if (event.key === "o" && cursor.parent) go(there("function", { name: cursor.name }));
    if (event.key.startsWith("Arrow")) event.preventDefault();
  };

  const click = (event: MouseEvent) => {
    const box = boxAt(event);
    setHover(undefined);
    // At the focus itself, only its widest narrow callee leads any further.
    if (box) zoom(box.path === focus && box.narrow ? box.narrow[0]! : box.path);
  };

  const point = (event: MouseEvent) => {
    const box = boxAt(event);
    setHover(box && { at: { clientX: event.clientX, clientY: event.clientY }, box });
  };

  return (
    <div className="panel flame">
      <div className="status" aria-live="polite">
        <PathFigures path={cursor} root={root} compared={compared} linked />
      </div>
      <div ref={ref}>
        <div
          ref={host}
          role="application"
          aria-label="Flame graph. Arrows move, Enter zooms in, Escape zooms out, O opens a function."
          tabIndex={0}
          onKeyDown={press}
          onClick={click}
          onMouseMove={point}
          onMouseLeave={() => setHover(undefined)}
        />
      </div>
      {hover && (
        <Tip at={hover.at}>
          {hover.box.narrow ? (
            `${counted(hover.box.narrow.length, "callee")} too narrow to draw. Click to zoom in.`
          ) : (
            <PathFigures path={hover.box.path} root={root} compared={compared} />
          )}
        </Tip>
      )}
    </div>
  );
}
