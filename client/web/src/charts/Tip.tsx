import type { ReactNode } from "react";

export interface Point {
  clientX: number;
  clientY: number;
}

/** A tooltip beside the pointer, on the side where there is room. */
export function Tip({
  at: { clientX: x, clientY: y },
  children,
}: {
  at: Point;
  children: ReactNode;
}) {
  const { clientWidth: width, clientHeight: height } = document.documentElement;
  const across = x < width / 2 ? { left: x + 14 } : { right: width - x + 14 };
  const down = y < height - 180 ? { top: y + 14 } : { bottom: height - y + 14 };
  return (
    <div className="tip" role="tooltip" style={{ ...across, ...down }}>
      {children}
    </div>
  );
}
