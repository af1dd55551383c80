import { FunctionLink } from "#src/components/Link.tsx";
import { changeText, counted, durationText, shareOf, shareText } from "#src/text/format.ts";

import type { Path } from "./tree.ts";

interface Props {
  path: Path;
  root: Path;
  compared: boolean;
  linked?: boolean;
}

export function PathFigures({ path, root, compared, linked }: Props) {
  const { calls, selfNs, totalNs, baselineTotalNs } = path.figures;
  return (
    <>
      {linked && path.parent ? (
        <FunctionLink name={path.name} />
      ) : (
        <b className="code">{path.name}</b>
      )}
      <div>
        Total {durationText(totalNs)} ({shareText(shareOf(totalNs, root.figures.totalNs))})
      </div>
      {path.parent && (
        <div className="dim">
          Self {durationText(selfNs)} · {counted(calls, "call")}
        </div>
      )}
      {compared && (
        <div>
          Baseline {durationText(baselineTotalNs)} ({changeText(baselineTotalNs, totalNs)})
        </div>
      )}
    </>
  );
}
