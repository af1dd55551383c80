import { Button, type ButtonProps } from "@mantine/core";
import type { ComponentProps, MouseEvent, ReactNode } from "react";

import { go, there } from "#src/address/address.ts";

/** A real link, which a plain click follows without loading the page again. */
export function Link({ href, ...rest }: ComponentProps<"a"> & { href: string }) {
  const follow = (event: MouseEvent) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(href);
  };
  return <a {...rest} href={href} onClick={follow} />;
}

export function LinkButton(props: ButtonProps & { href: string; children: ReactNode }) {
  return <Button component={Link} variant="default" {...props} />;
}

export function FunctionLink({ name = "" }: { name?: string }) {
  return (
    <Link className="code" href={there("function", { name })} title={name}>
      {name}
    </Link>
  );
}

export function SnapshotLink({ id }: { id: string }) {
  return (
    <Link className="code" href={there("snapshot", { id })}>
      {id}
    </Link>
  );
}
