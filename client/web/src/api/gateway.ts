// Calls the collector's RPCs through its HTTP gateway.
import {
  create,
  fromJson,
  toJsonString,
  type DescMessage,
  type DescMethod,
  type JsonValue,
  type MessageInitShape,
  type MessageShape,
} from "@bufbuild/protobuf";

import { readToken, writeToken } from "./token.ts";

export type Method<I extends DescMessage, O extends DescMessage> = DescMethod & {
  input: I;
  output: O;
};

export class RpcError extends Error {
  /** `status` is gRPC's name, such as NOT_FOUND. */
  constructor(
    readonly status: string,
    message: string,
  ) {
    super(message);
  }
}

interface Line {
  result?: JsonValue;
  error?: { status: string; message: string };
}

interface Options {
  signal?: AbortSignal;
  token?: string;
}

export const requestText = <I extends DescMessage>(input: I, request: MessageInitShape<I>) =>
  toJsonString(input, create(input, request));

async function* post(method: DescMethod, body: string, token: string, signal?: AbortSignal) {
  try {
    const response = await fetch(`api/${method.parent.typeName}/${method.name}`, {
      method: "POST",
      headers: {
        // Asking for lines has the collector notice when we stop waiting.
        Accept: "application/jsonl",
        Authorization: `Bearer ${token}`,
        "Content-Type": "application/json",
      },
      body,
      signal,
    });
    const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      const lines = read.value.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop()!;
      for (const line of lines) yield JSON.parse(line) as Line;
    }
    if (rest !== "") throw new Error("the answer was cut short");
  } catch (cause) {
    if (signal?.aborted) throw cause;
    throw new RpcError(
      "UNAVAILABLE",
      "the collector cannot be reached. If it has stopped, `frametap dashboard` gives a new address",
    );
  }
}

export async function* stream<I extends DescMessage, O extends DescMessage>(
  method: Method<I, O>,
  request: MessageInitShape<I>,
  { signal, token = readToken() ?? "" }: Options = {},
): AsyncGenerator<MessageShape<O>> {
  const body = requestText(method.input, request);
  for await (const { result, error } of post(method, body, token, signal)) {
    if (error?.status === "UNAUTHENTICATED" && token === readToken()) writeToken(null);
    if (error) throw new RpcError(error.status, error.message);
    yield fromJson<O>(method.output, result ?? {}, { ignoreUnknownFields: true });
  }
}

export async function collect<I extends DescMessage, O extends DescMessage>(
  method: Method<I, O>,
  request: MessageInitShape<I>,
  options?: Options,
): Promise<MessageShape<O>[]> {
  const messages: MessageShape<O>[] = [];
  for await (const message of stream(method, request, options)) messages.push(message);
  return messages;
}

export async function call<I extends DescMessage, O extends DescMessage>(
  method: Method<I, O>,
  request: MessageInitShape<I>,
  options?: Options,
): Promise<MessageShape<O>> {
  const [response] = await collect(method, request, options);
  if (!response) throw new RpcError("UNAVAILABLE", "the collector stopped before it answered");
  return response;
}
