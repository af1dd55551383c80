import { useMutation } from "@tanstack/react-query";
import { useEffect, useState } from "react";

import { answers } from "#src/api/answers.ts";
import { signIn } from "#src/api/session.ts";
import { takeTokenFromAddress, useToken } from "#src/api/token.ts";
import { Waiting } from "#src/components/states.tsx";

import { Shell } from "./Shell.tsx";
import { SignIn } from "./SignIn.tsx";

export function App() {
  const token = useToken();
  const [started, setStarted] = useState(false);
  const { mutate, isPending, error, reset } = useMutation({
    mutationFn: signIn,
    onSettled: () => setStarted(true),
    gcTime: 0,
  });

  useEffect(() => {
    const readAddress = () => {
      const offered = takeTokenFromAddress();
      if (offered !== null) mutate(offered);
      else setStarted(true);
    };
    readAddress();
    addEventListener("hashchange", readAddress);
    return () => removeEventListener("hashchange", readAddress);
  }, [mutate]);

  useEffect(() => {
    if (token === null) answers.getQueryCache().clear();
    else reset();
  }, [token, reset]);

  if (!started) return <Waiting />;
  return token === null ? <SignIn submit={mutate} busy={isPending} error={error} /> : <Shell />;
}
