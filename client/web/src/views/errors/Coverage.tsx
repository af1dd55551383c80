import type { ListErrorsResponse } from "#proto/error_query";
import { Blindness } from "#proto/errors";
import { QualityNotes } from "#src/components/QualityNotes.tsx";
import { Note } from "#src/components/states.tsx";
import { counted } from "#src/text/format.ts";

const ALL = "`frametap run --errors all` sees them all.";

const REASONS: Partial<Record<Blindness, string>> = {
  [Blindness.NO_HOOK]: `Before Python 3.12 they are seen only while calls are recorded. ${ALL}`,
  [Blindness.BUDGET]: `There were too many for the budget. ${ALL}`,
  [Blindness.PAUSED]: "The service was paused.",
};

/** Says which exceptions could not have been seen. */
export function Coverage({ errors }: { errors: ListErrorsResponse }) {
  const { reportingProcesses: reporting, unwatchedProcesses: unwatched } = errors;
  const reasons = errors.blindness.map((blindness) => REASONS[blindness]).join(" ");
  if (reporting === 0) {
    return (
      <Note>
        No process reports exceptions in this range: none ran, or <code>errors</code> is off.
      </Note>
    );
  }
  return (
    <>
      <QualityNotes
        quality={errors.quality}
        estimate={(share) => `exceptions could be seen for ${share} of the time. ${reasons}`}
      />
      {errors.processesWithoutApplication === reporting && (
        <Note>
          No process has code outside the standard library and site-packages, so no exception
          counts. <code>frametap run --app PACKAGE</code> names an installed package as your own.
        </Note>
      )}
      {unwatched > 0 && (
        <Note>
          <b>Gap: </b>
          {counted(unwatched, "process does", "processes do")} not report exceptions.
        </Note>
      )}
    </>
  );
}
