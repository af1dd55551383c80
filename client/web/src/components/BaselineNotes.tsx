import type { Baseline } from "#proto/profile_query";

import { QualityNotes } from "./QualityNotes.tsx";
import { Note } from "./states.tsx";

export function BaselineNotes({ baseline }: { baseline?: Baseline }) {
  if (!baseline) return null;
  return (
    <>
      <Note tone="plain">
        <b>Compared: </b>the baseline is multiplied by {Number(baseline.scale.toPrecision(3))}, so
        that both sides stand for the same amount of work.
      </Note>
      <QualityNotes quality={baseline.quality} of="baseline" />
    </>
  );
}
