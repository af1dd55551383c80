import { ProbeEnd, type ProbeInfo } from "#proto/control";
import { ProbeState, type ProbeStatus } from "#proto/probe";
import { Tag, type Tone } from "#src/components/layout.tsx";
import { enumWord } from "#src/text/format.ts";

const TONES: Partial<Record<ProbeState, Tone>> = {
  [ProbeState.ARMED]: "good",
  [ProbeState.NOT_LOADED]: "warn",
  [ProbeState.PAUSED]: "warn",
  [ProbeState.REFUSED]: "bad",
};

export function ProbeStateTag({ info, status }: { info: ProbeInfo; status?: ProbeStatus }) {
  const state = status?.state ?? ProbeState.UNSPECIFIED;
  if (info.end && state !== ProbeState.REFUSED) return <Tag>{enumWord(ProbeEnd[info.end])}</Tag>;
  return <Tag tone={TONES[state]}>{state ? enumWord(ProbeState[state]) : "pending"}</Tag>;
}
