declare module "*.css";

// The part of the library that we use. It brings no types of its own.
declare module "d3-flame-graph" {
  import type { Selection } from "d3-selection";

  interface Tooltip<Datum> {
    (): void;
    show(event: MouseEvent, node: { data: Datum }): void;
    hide(): void;
  }

  export interface Chart<Datum> {
    (selection: Selection<HTMLElement, Datum, null, undefined>): void;
    width(pixels: number): this;
    cellHeight(pixels: number): this;
    inverted(rootOnTop: boolean): this;
    transitionDuration(ms: number): this;
    tooltip(tooltip: Tooltip<Datum>): this;
    destroy(): void;
  }

  export default function flamegraph<Datum>(): Chart<Datum>;
}
