// What is shown in place of an answer, or beside it.
import { Button, CopyButton, Loader } from "@mantine/core";
import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";

import { RpcError } from "#src/api/gateway.ts";

import type { Tone } from "./layout.tsx";

/** One of the collector's messages, in which commands stand in backticks. */
export function Prose({ text }: { text: string }) {
  const parts = text.split(/`([^`]+)`/);
  return parts.map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}

export function Note({ tone = "warn", children }: { tone?: Tone; children: ReactNode }) {
  return (
    <div className={`note ${tone}`} role={tone === "bad" ? "alert" : "note"}>
      {children}
    </div>
  );
}

export function Failure({ error }: { error?: Error | null }) {
  if (!error) return null;
  const [first = "", ...rest] = error.message.split("\n");
  return (
    <Note tone="bad">
      <Prose text={first.charAt(0).toUpperCase() + first.slice(1)} />
      {rest.length > 0 && <pre>{rest.join("\n")}</pre>}
    </Note>
  );
}

interface EmptyProps {
  title: string;
  command?: string;
  action?: ReactNode;
  children?: ReactNode;
}

export function Empty({ title, command, action, children }: EmptyProps) {
  return (
    <div className="empty">
      <h3>{title}</h3>
      {children && <p>{children}</p>}
      {action}
      {command && (
        <div className="command">
          <code>{command}</code>
          <CopyButton value={command}>
            {({ copied, copy }) => (
              <Button variant="subtle" size="compact-xs" onClick={copy}>
                {copied ? "Copied" : "Copy"}
              </Button>
            )}
          </CopyButton>
        </div>
      )}
    </div>
  );
}

export function Waiting() {
  return (
    <div className="waiting" role="status" aria-label="Loading">
      <Loader size="sm" />
    </div>
  );
}

interface AnswerProps<Data> {
  of: UseQueryResult<Data>;
  /** Shown if the collector finds no such thing. */
  missing?: (message: string) => ReactNode;
  children: (data: Data) => ReactNode;
}

export function Answer<Data>({ of: { data, error }, missing, children }: AnswerProps<Data>) {
  if (missing && error instanceof RpcError && error.status === "NOT_FOUND") {
    return missing(error.message);
  }
  return (
    <>
      <Failure error={error} />
      {error && data !== undefined && <Note>What follows is the last answer that came.</Note>}
      {data === undefined ? !error && <Waiting /> : children(data)}
    </>
  );
}
