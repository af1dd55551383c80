// How processes and calls ended, in words.
import { EndCause, type ProcessEnd } from "#proto/process";
import { Outcome, Trigger } from "#proto/snapshot";
import type { SnapshotView } from "#proto/snapshot_view";

import { enumWord } from "./format.ts";

export const isCrash = (end?: ProcessEnd) =>
  end?.cause === EndCause.SIGNAL || end?.cause === EndCause.OUT_OF_MEMORY;

export function endText(end?: ProcessEnd) {
  if (!end?.cause) return "ended";
  if (end.cause === EndCause.SIGNAL) return end.signalName || `signal ${end.signal}`;
  return enumWord(EndCause[end.cause]) + (end.exitCode ? ` with ${end.exitCode}` : "");
}

export const hasFailed = (snapshot: SnapshotView) =>
  snapshot.outcome === Outcome.RAISED || snapshot.trigger === Trigger.ERROR;

export const hasDuration = (snapshot: SnapshotView) => snapshot.trigger === Trigger.UNSPECIFIED;

export function outcomeText(snapshot: SnapshotView) {
  if (snapshot.trigger === Trigger.LINE) return `at line ${snapshot.frame?.line}`;
  if (!hasFailed(snapshot)) return enumWord(Outcome[snapshot.outcome]);
  return `raised ${snapshot.errorType || (snapshot.result?.values[0]?.type ?? "")}`;
}
