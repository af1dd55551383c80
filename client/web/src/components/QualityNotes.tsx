import { GapReason } from "#proto/process";
import type { Quality } from "#proto/selection";
import { counted, countText, enumWord, shareText, timeText } from "#src/text/format.ts";

import { Note, Prose } from "./states.tsx";

const MEANINGS: Partial<Record<GapReason, string>> = {
  [GapReason.BUFFER_FULL]: "calls that found the buffer full",
  [GapReason.STACK_GUARD]: "recursions too deep for their calls to be seen",
  [GapReason.HOOK_BYPASSED]: "times that calls went around the hook",
  [GapReason.SNAPSHOT_DROPPED]: "snapshots that found no room",
  [GapReason.RATE_LIMIT]: "watched calls over the rate limit",
  [GapReason.BATCH_DROPPED]: "batches that overflowed the backlog or were rejected",
  [GapReason.UPLINK_REPLACED]: "uplinks that died",
  [GapReason.CORRUPT_BUFFER]: "stretches of the buffer that could not be decoded",
  [GapReason.PAUSED]: "seconds that processes were paused",
  [GapReason.ERROR_DROPPED]: "exceptions that found no room",
};

const ofCalls = (share: string) =>
  `calls were recorded for ${share} of the time. \`frametap run --calls all\` records every call.`;

interface Props {
  quality?: Quality;
  /** Goes before each note, where a page has two answers. */
  of?: string;
  estimate?: (share: string) => string;
}

/** Says so if an answer is estimated or has gaps. */
export function QualityNotes({ quality, of, estimate = ofCalls }: Props) {
  if (!quality) return null;
  const gaps = quality.gaps.map(({ reason, count, endUnixNs }) => {
    const meaning = MEANINGS[reason] ?? enumWord(GapReason[reason]);
    return `${meaning}: ${countText(count)}, the last at ${timeText(endUnixNs)}`;
  });
  if (quality.silentProcesses) {
    gaps.push(`${counted(quality.silentProcesses, "process", "processes")} stopped reporting`);
  }
  if (quality.expiredBeforeUnixNs) {
    gaps.push(`data from before ${timeText(quality.expiredBeforeUnixNs)} has expired`);
  }
  const heading = (word: string) => <b>{of ? `${word} (${of})` : word}: </b>;
  return (
    <>
      {quality.estimated && (
        <Note tone="plain">
          {heading("Estimated")}
          <Prose text={estimate(shareText(quality.recordedShare))} />
        </Note>
      )}
      {gaps.map((gap) => (
        <Note key={gap}>
          {heading("Gap")}
          {gap}.
        </Note>
      ))}
    </>
  );
}
