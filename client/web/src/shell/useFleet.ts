import { QueryService } from "#proto/query";
import { useScope } from "#src/address/scope.ts";
import { useAnswer } from "#src/api/answers.ts";
import { labelPairs } from "#src/text/format.ts";

const distinct = (texts: string[]) => [...new Set(texts)].sort();

/** The services that lived during the range, and the labels of the chosen one. */
export function useFleet() {
  const scope = useScope();
  const answer = useAnswer(
    QueryService.method.listProcesses,
    (now) => ({ selection: { ...scope.selection(now), service: "", labels: {} } }),
    { every: scope.every },
  );
  const processes = answer.data?.processes.flatMap(({ process }) => process ?? []) ?? [];
  const chosen = processes.filter(({ service }) => !scope.service || service === scope.service);
  return {
    answer,
    services: distinct(processes.map(({ service }) => service)),
    labels: distinct(chosen.flatMap(({ labels }) => labelPairs(labels))),
  };
}
