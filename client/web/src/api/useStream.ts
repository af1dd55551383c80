import type { DescMessage, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { useCallback, useEffect, useRef, useState } from "react";

import { stream, type Method } from "./gateway.ts";

interface Progress<State> {
  state: State;
  running: boolean;
  error?: Error;
}

/**
 * Folds a stream's messages into a state as they come. The call ends on `stop`, on another
 * `start`, or with the component. `fold` and `initial` must be constants.
 */
export function useStream<I extends DescMessage, O extends DescMessage, State>(
  method: Method<I, O>,
  fold: (state: State, message: MessageShape<O>) => State,
  initial: State,
) {
  const [progress, setProgress] = useState<Progress<State>>({ state: initial, running: false });
  const current = useRef<AbortController>(null);

  const stop = useCallback(() => {
    current.current?.abort();
    setProgress((old) => ({ ...old, running: false }));
  }, []);

  const start = useCallback(
    (request: MessageInitShape<I>) => {
      current.current?.abort();
      const { signal } = (current.current = new AbortController());
      let state = initial;
      const report = (running: boolean, error?: Error) => {
        if (!signal.aborted) setProgress({ state, running, error });
      };
      const follow = async () => {
        report(true);
        for await (const message of stream(method, request, { signal })) {
          state = fold(state, message);
          report(true);
        }
        report(false);
      };
      follow().catch((error: Error) => report(false, error));
    },
    [method, fold, initial],
  );

  useEffect(() => stop, [stop]);
  return { ...progress, start, stop };
}
