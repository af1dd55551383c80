import { Button, Checkbox, SegmentedControl, TextInput } from "@mantine/core";

import { ControlService } from "#proto/control";
import { ProbeKind } from "#proto/probe";
import { go, here } from "#src/address/address.ts";
import { useScope } from "#src/address/scope.ts";
import { useCommand } from "#src/api/answers.ts";
import { Form } from "#src/components/Form.tsx";
import { CODE_INPUT, FunctionInput } from "#src/components/inputs.tsx";
import { Failure } from "#src/components/states.tsx";
import { useDraft } from "#src/components/useDraft.ts";
import { idText } from "#src/text/format.ts";
import { durationProblem, parseDuration } from "#src/text/parse.ts";

const DEFAULTS = {
  kind: "watch",
  target: "",
  when: "",
  over: "",
  capture: "",
  lines: "",
  ccalls: "",
  hits: "20",
  ttl: "10m",
};

const KINDS = [
  { value: "watch", label: "Watch" },
  { value: "trace", label: "Trace" },
];

export function ProbeForm() {
  const scope = useScope();
  const { draft, text, flag } = useDraft(DEFAULTS);
  const add = useCommand(ControlService.method.addProbe);
  const isTrace = draft.kind === "trace";
  const problems = {
    over: durationProblem(draft.over),
    ttl: durationProblem(draft.ttl),
    hits: !/^[1-9]\d{0,8}$/.test(draft.hits) && "Give a number",
  };

  const submit = () => {
    const { service, labels } = scope.selection(Date.now());
    const probe = {
      kind: isTrace ? ProbeKind.TRACE : ProbeKind.WATCH,
      target: draft.target.trim(),
      when: draft.when,
      capture: draft.capture ? [draft.capture] : [],
      lines: !isTrace && draft.lines !== "",
      cCalls: isTrace && draft.ccalls !== "",
    };
    const [overNs, ttlNs] = [draft.over, draft.ttl].map((text) => BigInt(parseDuration(text) ?? 0));
    add.mutate(
      { service, labels, probe, overNs, ttlNs, maxHits: BigInt(draft.hits) },
      { onSuccess: (added) => go(here({ probe: idText(added.probe?.probe?.id ?? 0n), hit: "" })) },
    );
  };

  return (
    <>
      <Form label="New probe" submit={submit}>
        <SegmentedControl aria-label="Kind" data={KINDS} {...text("kind")} />
        <FunctionInput className="grows" {...text("target")} />
        <TextInput
          {...CODE_INPUT}
          className="grows"
          label="When"
          placeholder="Every call, or such as order.total > 100"
          {...text("when")}
        />
        <hr />
        <TextInput
          w={110}
          label="Slower than"
          placeholder="Any"
          error={problems.over}
          {...text("over")}
        />
        <TextInput w={110} label="Hits at most" error={problems.hits} {...text("hits")} />
        <TextInput w={110} label="Ends after" error={problems.ttl} {...text("ttl")} />
        <TextInput
          {...CODE_INPUT}
          w={260}
          label="Also capture"
          placeholder="A path below the usual depth"
          {...text("capture")}
        />
        {isTrace ? (
          <Checkbox label="C calls too" {...flag("ccalls")} />
        ) : (
          <Checkbox label="Line by line" {...flag("lines")} />
        )}
        <div className="actions">
          <Button
            type="submit"
            loading={add.isPending}
            disabled={!draft.target || Object.values(problems).some(Boolean)}
          >
            Add probe
          </Button>
        </div>
      </Form>
      <Failure error={add.error} />
    </>
  );
}
