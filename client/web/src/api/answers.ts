// RPCs as React hooks.
import type { DescMessage, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { QueryClient, useMutation, useQuery } from "@tanstack/react-query";

import { call, collect, requestText, type Method } from "./gateway.ts";

export const answers = new QueryClient({
  defaultOptions: {
    queries: {
      retry: false,
      networkMode: "always",
      refetchOnWindowFocus: false,
      structuralSharing: false,
      gcTime: 30_000,
    },
    mutations: { networkMode: "always" },
  },
});

/** A request, given the time in milliseconds. "The last hour" moves on with each refresh. */
export type Question<I extends DescMessage> = (now: number) => MessageInitShape<I>;

// Any fixed time makes a question its own key.
const KEY_TIME = 4e12;

const keyOf = <I extends DescMessage>(method: Method<I, DescMessage>, ask: Question<I>) => [
  method.name,
  requestText(method.input, ask(KEY_TIME)),
];

type Interval = number | false;

interface Options<Data> {
  enabled?: boolean;
  /** Ask again this often, in milliseconds. */
  every?: Interval | ((data?: Data) => Interval);
}

export function useAnswer<I extends DescMessage, O extends DescMessage>(
  method: Method<I, O>,
  ask: Question<I>,
  { enabled, every }: Options<MessageShape<O>> = {},
) {
  return useQuery<MessageShape<O>>({
    queryKey: keyOf(method, ask),
    queryFn: ({ signal }) => call(method, ask(Date.now()), { signal }),
    enabled,
    refetchInterval: ({ state }) => (typeof every === "function" ? every(state.data) : every),
  });
}

/** All the messages of a stream, once it has ended. */
export function useListing<I extends DescMessage, O extends DescMessage>(
  method: Method<I, O>,
  ask: Question<I>,
) {
  return useQuery({
    queryKey: keyOf(method, ask),
    queryFn: ({ signal }): Promise<MessageShape<O>[]> =>
      collect(method, ask(Date.now()), { signal }),
  });
}

/** An RPC that changes something. Only a click may start one, and never an address. */
export function useCommand<I extends DescMessage, O extends DescMessage>(method: Method<I, O>) {
  return useMutation({
    mutationFn: (request: MessageInitShape<I>): Promise<MessageShape<O>> => call(method, request),
    onSuccess: () => void answers.invalidateQueries(),
  });
}
