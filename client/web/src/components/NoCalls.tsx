import { useScope } from "#src/address/scope.ts";
import { commandText } from "#src/text/format.ts";

import { Empty } from "./states.tsx";

export function NoCalls() {
  const run = commandText("frametap", "run", "--service", useScope().service);
  return (
    <Empty title="No calls in this range" command={`${run} -- python app.py`}>
      Choose a longer range or fewer labels, or start the service with the agent.
    </Empty>
  );
}
