import { Button, PasswordInput } from "@mantine/core";
import { useState } from "react";

import { Failure } from "#src/components/states.tsx";

interface Props {
  submit: (token: string) => void;
  busy: boolean;
  error: Error | null;
}

export function SignIn({ submit, busy, error }: Props) {
  const [text, setText] = useState("");
  const token = text.trim();
  const fitsHeader = /^[!-~]*$/.test(token);
  return (
    <main className="sign-in">
      <form
        className="panel"
        onSubmit={(event) => {
          event.preventDefault();
          submit(token);
        }}
      >
        <h1 className="brand">
          <img src="icon.svg" alt="" /> Frametap
        </h1>
        <p className="dim">
          Run <code>frametap dashboard</code> and open the address that it prints, or give a token
          with the read role.
        </p>
        <PasswordInput
          label="Token"
          size="sm"
          autoFocus
          value={text}
          error={!fitsHeader && "A token has no spaces or accents"}
          onChange={(event) => setText(event.target.value)}
        />
        <Failure error={error} />
        <Button type="submit" size="sm" loading={busy} disabled={!token || !fitsHeader}>
          Sign in
        </Button>
      </form>
    </main>
  );
}
