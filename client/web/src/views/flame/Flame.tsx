import { Button, Switch } from "@mantine/core";
import { useDeferredValue, useMemo } from "react";

import type { FlameResponse } from "#proto/profile_query";
import { QueryService } from "#proto/query";
import { go, here, useParameter } from "#src/address/address.ts";
import { useScope } from "#src/address/scope.ts";
import { useAnswer } from "#src/api/answers.ts";
import { usePalette } from "#src/charts/palette.ts";
import { BaselineNotes } from "#src/components/BaselineNotes.tsx";
import { BaselineSelect, SearchInput } from "#src/components/inputs.tsx";
import { Page, Swatch } from "#src/components/layout.tsx";
import { NoCalls } from "#src/components/NoCalls.tsx";
import { QualityNotes } from "#src/components/QualityNotes.tsx";
import { Answer, Empty } from "#src/components/states.tsx";
import { counted, shareOf, shareText } from "#src/text/format.ts";

import { FlameGraph } from "./FlameGraph.tsx";
import { matchesOf, pathsOf, type Path } from "./tree.ts";

const keyText = ({ key, parent }: Path) => (parent ? key.toString(36) : "");
const zoom = (path: Path) => path.width > 0 && go(here({ focus: keyText(path) }));

function Graph({ flame }: { flame: FlameResponse }) {
  const palette = usePalette();
  const search = useDeferredValue(useParameter("search"));
  const key = parseInt(useParameter("focus"), 36);
  const paths = useMemo(() => pathsOf(flame), [flame]);
  const matches = useMemo(() => matchesOf(paths, search), [paths, search]);
  const [root] = paths;
  const focus = paths.find((path) => path.key === key && path.width > 0) ?? root;
  const compared = flame.baseline !== undefined;
  return (
    <>
      <div className="legend">
        <span className="dim">{counted(flame.nodes.length, "call path")}, by wall time</span>
        {matches ? (
          <Swatch color={palette.match}>
            {counted(matches.paths.size, "match", "matches")}, with{" "}
            {shareText(shareOf(matches.totalNs, root.figures.totalNs))} of the time
          </Swatch>
        ) : (
          compared && (
            <>
              <Swatch color={palette.ofChange(1)}>More time than in the baseline</Swatch>
              <Swatch color={palette.ofChange(-1)}>Less</Swatch>
              <span className="dim">Widths are the sum of both</span>
            </>
          )
        )}
        <div className="actions">
          {focus !== root && (
            <Button variant="subtle" size="compact-xs" onClick={() => zoom(root)}>
              Reset zoom
            </Button>
          )}
        </div>
      </div>
      <FlameGraph root={root} focus={focus} matches={matches} compared={compared} zoom={zoom} />
    </>
  );
}

export function Flame() {
  const scope = useScope();
  const baseline = useParameter("baseline");
  const applicationOnly = useParameter("mine") !== "";
  const answer = useAnswer(QueryService.method.flame, (now) => ({
    selection: scope.selection(now),
    baseline: scope.baseline(baseline, now),
    applicationOnly,
  }));
  const none = applicationOnly ? (
    <Empty title="None of your own code ran in this range">
      Your own is what lies outside the standard library and site-packages.
    </Empty>
  ) : (
    <NoCalls />
  );
  return (
    <Page
      title="Flame graph"
      actions={
        <>
          <Switch
            label="My code only"
            checked={applicationOnly}
            onChange={() => go(here({ mine: applicationOnly ? "" : "1", focus: "" }))}
          />
          <SearchInput label="Search functions" />
          <BaselineSelect />
        </>
      }
    >
      <Answer of={answer}>
        {(flame) => (
          <>
            <QualityNotes quality={flame.quality} />
            <BaselineNotes baseline={flame.baseline} />
            {flame.nodes.some((node) => node.totalNs || node.baselineTotalNs) ? (
              <Graph flame={flame} />
            ) : (
              none
            )}
          </>
        )}
      </Answer>
    </Page>
  );
}
