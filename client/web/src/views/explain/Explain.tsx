import { Button, Checkbox, Progress, TextInput } from "@mantine/core";
import { useEffect, useState } from "react";

import type { ExplainProgress, ExplainResponse } from "#proto/explain";
import { QueryService } from "#proto/query";
import { go, here, useAddress } from "#src/address/address.ts";
import { momentOf, useScope } from "#src/address/scope.ts";
import { useListing } from "#src/api/answers.ts";
import { useStream } from "#src/api/useStream.ts";
import { Form } from "#src/components/Form.tsx";
import { CODE_INPUT, FunctionInput } from "#src/components/inputs.tsx";
import { Page, Panel } from "#src/components/layout.tsx";
import { Link } from "#src/components/Link.tsx";
import { Answer, Empty, Failure, Prose } from "#src/components/states.tsx";
import { useDraft } from "#src/components/useDraft.ts";
import { commandText, counted, countText, momentText, shareOf } from "#src/text/format.ts";
import { durationProblem, parseDuration } from "#src/text/parse.ts";

import { Findings } from "./Findings.tsx";

const PROBE_NS = 60_000_000_000n;

type Message = ExplainResponse["message"];
const NO_MESSAGE: Message = { case: undefined };
const latest = (_: Message, { message }: ExplainResponse) => message;

function Question() {
  const { draft, text, flag } = useDraft({ target: "", failed: "", over: "", where: "" });
  const problem = durationProblem(draft.over);
  const isWhole = draft.target && (draft.failed || draft.over || draft.where);
  return (
    <Form label="Which calls" submit={() => go(here(draft))}>
      <FunctionInput className="grows" {...text("target")} />
      <Checkbox label="Failed" {...flag("failed")} />
      <TextInput w={110} label="Slower than" placeholder="Any" error={problem} {...text("over")} />
      <TextInput
        {...CODE_INPUT}
        className="grows"
        label="Where"
        placeholder="Such as @return is None"
        {...text("where")}
      />
      <Button type="submit" disabled={!isWhole || !!problem}>
        Explain
      </Button>
    </Form>
  );
}

function Probing({ progress, stop }: { progress?: ExplainProgress; stop: () => void }) {
  const {
    chosen = 0n,
    others = 0n,
    examined = 0n,
    leftNs = PROBE_NS,
    reason = "",
  } = progress ?? {};
  return (
    <Panel
      title="Probing"
      detail={`${countText(chosen)} chosen and ${countText(others)} others, of ${counted(examined, "call")}. ${reason}`}
      actions={
        <Button variant="default" onClick={stop}>
          Cancel
        </Button>
      }
    >
      <Progress aria-label="Time used" size="xs" value={100 - 100 * shareOf(leftNs, PROBE_NS)} />
    </Panel>
  );
}

interface Calls {
  target: string;
  failed: boolean;
  overNs: bigint;
  where: string;
}

/** Asks of the stored snapshots at once. It probes only on a click, so no link can make it. */
function Result({ calls, from, to }: { calls: Calls; from: string; to: string }) {
  const scope = useScope();
  const stored = useListing(QueryService.method.explain, (now) => ({
    ...calls,
    selection: (from ? scope.between(from, to) : scope).selection(now),
  }));
  const { state, running, error, start, stop } = useStream(
    QueryService.method.explain,
    latest,
    NO_MESSAGE,
  );
  const selection = () => scope.between(scope.since, "").selection(Date.now());
  const probe = (
    <Button onClick={() => start({ ...calls, selection: selection(), probeNs: PROBE_NS })}>
      Probe for up to a minute
    </Button>
  );
  // What the probe found is stored, but it came after the stretch that was dragged over.
  const hasProbed = state.case === "summary";
  useEffect(() => {
    if (hasProbed) go(here({ from: "", to: "", until: "" }), { replace: true });
  }, [hasProbed]);

  if (running)
    return <Probing progress={state.case === "progress" ? state.value : undefined} stop={stop} />;
  const show = (message?: Message) =>
    message?.case === "summary" && (
      <Findings explanation={message.value} target={calls.target} probe={probe} />
    );
  const missing = (message: string) => (
    <Empty title="No snapshots of it yet" action={probe}>
      <Prose text={message} />
    </Empty>
  );
  return (
    <>
      <Failure error={error} />
      {show(state) || (
        <Answer of={stored} missing={missing}>
          {(messages) => show(messages.at(-1)?.message)}
        </Answer>
      )}
    </>
  );
}

export function Explain() {
  const scope = useScope();
  const address = useAddress();
  const read = (name: string) => address.get(name) ?? "";
  const overNs = BigInt(parseDuration(read("over")) ?? 0);
  const calls = {
    target: read("target"),
    failed: address.has("failed"),
    overNs,
    where: read("where"),
  };
  const [opened] = useState(Date.now);
  const dragged = [read("from"), read("to")].map((text) => momentOf(text, opened));
  const isDragged = !dragged.some(isNaN);
  return (
    <Page
      title="Explain"
      detail="What sets some calls apart from the others, by their values on entry"
      actions={
        isDragged && (
          <span>
            Only {dragged.map(momentText).join(" – ")}.{" "}
            <Link href={here({ from: "", to: "" })}>Use the whole range</Link>
          </span>
        )
      }
    >
      <Question />
      {calls.target && (calls.failed || overNs || calls.where) ? (
        <Result
          key={JSON.stringify([
            ...["target", "failed", "over", "where"].map(read),
            scope.labels,
            scope.since,
          ])}
          calls={calls}
          from={isDragged ? read("from") : ""}
          to={read("to")}
        />
      ) : (
        <Empty
          title="Choose the calls to explain"
          command={commandText("frametap", "explain", scope.service, "FUNCTION", "--failed")}
        >
          Fill in the form, drag over the slow part of a function's heat map, or run:
        </Empty>
      )}
    </Page>
  );
}
