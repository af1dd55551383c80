import type { ReactNode } from "react";

import { Verdict, type Explanation } from "#proto/explain";
import { Swatch } from "#src/components/layout.tsx";
import { QualityNotes } from "#src/components/QualityNotes.tsx";
import { Empty, Note } from "#src/components/states.tsx";
import { counted, countText } from "#src/text/format.ts";

import { CHOSEN, FindingCard, OTHERS } from "./FindingCard.tsx";

function Caveats({ explanation }: { explanation: Explanation }) {
  const { unjudged, hiddenPaths, hiddenPathCount, conditionsOfSnapshots } = explanation;
  return (
    <>
      <QualityNotes quality={explanation.quality} />
      {conditionsOfSnapshots.length > 0 && (
        <Note>
          Some snapshots were taken under conditions that may themselves set the groups apart:{" "}
          <code>{conditionsOfSnapshots.join("; ")}</code>
        </Note>
      )}
      {unjudged > 0 && (
        <Note tone="plain">
          {counted(unjudged, "snapshot is", "snapshots are")} in neither group: the call had not
          ended, or the condition rests on a hidden value.
        </Note>
      )}
      {hiddenPaths.length > 0 && (
        <Note tone="plain">
          A cause could hide in {counted(hiddenPathCount, "path")} with cut or redacted values:{" "}
          <code>{hiddenPaths.join(", ")}</code>
        </Note>
      )}
    </>
  );
}

interface Props {
  explanation: Explanation;
  target: string;
  /** The way to get more data. */
  probe: ReactNode;
}

export function Findings({ explanation, target, probe }: Props) {
  const { verdict, findings, chosen, others, condition, pathsTried, sampled } = explanation;
  return (
    <>
      <div className="legend">
        <Swatch color={CHOSEN}>
          {counted(chosen, "chosen call")}: <code>{condition}</code>
        </Swatch>
        <Swatch color={OTHERS}>{countText(others)} others</Swatch>
        <span className="dim">
          {counted(pathsTried, "path")} tried{sampled && ", on random samples of both"}
        </span>
      </div>
      {verdict === Verdict.TOO_LITTLE_DATA && (
        <Empty title="Too few snapshots to compare" action={probe}>
          {explanation.probeId
            ? "Too few such calls came while the probe was armed."
            : "A probe can capture such calls as they come, with a sample of the others."}
        </Empty>
      )}
      {verdict === Verdict.NOTHING_SEPARATES && (
        <Empty title="Nothing sets these calls apart">
          No value on entry differs by more than chance would. The cause may lie outside the call.
        </Empty>
      )}
      {findings.length > 0 && (
        <ol className="stack" aria-label="Findings">
          {findings.map((finding, index) => (
            <FindingCard key={index} finding={finding} rank={index + 1} target={target} />
          ))}
        </ol>
      )}
      <Caveats explanation={explanation} />
    </>
  );
}
