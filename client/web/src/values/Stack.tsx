import type { Frame } from "#proto/snapshot_view";
import { FunctionLink } from "#src/components/Link.tsx";

import { hasValues, ValueTree } from "./ValueTree.tsx";

export function FrameText({ frame }: { frame?: Frame }) {
  const { name, file } = frame?.function ?? {};
  return (
    <span className="frame">
      <FunctionLink name={name} />{" "}
      {file && (
        <span className="dim" title={file}>
          {file.split("/").at(-1)}:{frame?.line}
        </span>
      )}
    </span>
  );
}

/** Innermost first. With `open`, the first frame that has locals starts with them shown. */
export function Stack({ frames, open }: { frames: Frame[]; open?: boolean }) {
  const first = frames.find(({ locals }) => hasValues(locals));
  return (
    <ol className="frames">
      {frames.map((frame, index) => (
        <li key={index}>
          {hasValues(frame.locals) ? (
            <details open={open && frame === first}>
              <summary>
                <FrameText frame={frame} />
              </summary>
              <ValueTree list={frame.locals} />
            </details>
          ) : (
            <FrameText frame={frame} />
          )}
        </li>
      ))}
    </ol>
  );
}
