import type { ReactNode } from "react";
import type { Point } from "../../logic/scale";

/** The distance from the pointer to its tooltip, in pixels. */
const OFFSET = 14;

/** A chart's tooltip. It stands on the side of the pointer that has more room. */
export function Tooltip({ point, width, children }: { point: Point; width: number; children: ReactNode }) {
  const side = point.x > width / 2 ? { right: width - point.x + OFFSET } : { left: point.x + OFFSET };
  return (
    <div className="tip" style={{ top: point.y, ...side }}>
      {children}
    </div>
  );
}
