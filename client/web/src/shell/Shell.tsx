import { Button, useComputedColorScheme, useMantineColorScheme } from "@mantine/core";
import { useDocumentTitle, useHotkeys, type HotkeyItem } from "@mantine/hooks";
import { useEffect, type ReactNode } from "react";

import { go, here, there, useParameter } from "#src/address/address.ts";
import { useScope } from "#src/address/scope.ts";
import { answers } from "#src/api/answers.ts";
import { signOut } from "#src/api/session.ts";
import { Link } from "#src/components/Link.tsx";
import { Answer, Empty, Note } from "#src/components/states.tsx";
import { NoServices } from "#src/views/Fleet.tsx";

import { ScopeBar } from "./ScopeBar.tsx";
import { useFleet } from "./useFleet.ts";
import { TABS, VIEWS } from "./views.ts";

const QUIET = { variant: "subtle", color: "gray", size: "compact-xs" };

const HOTKEYS: HotkeyItem[] = [
  ...TABS.map(({ name }, index): HotkeyItem => [`${index + 1}`, () => go(there(name))]),
  ["/", () => document.querySelector<HTMLElement>("main input:not([readonly])")?.focus()],
  ["r", () => void answers.invalidateQueries()],
];

/** Shows its children once a service is chosen, and chooses it if there is only one. */
function WithService({ children }: { children: ReactNode }) {
  const { service } = useScope();
  const { answer, services } = useFleet();
  const only = !service && services.length === 1 ? services[0] : undefined;
  useEffect(() => {
    if (only) go(here({ service: only }), { replace: true });
  }, [only]);
  if (service) return children;
  const choose = <Empty title="Choose a service">The list is at the top left.</Empty>;
  return <Answer of={answer}>{() => (services.length > 0 ? choose : <NoServices />)}</Answer>;
}

export function Shell() {
  const name = useParameter("view");
  const view = VIEWS.find((view) => view.name === name) ?? VIEWS[0];
  const scope = useScope();
  const { setColorScheme } = useMantineColorScheme({ keepTransitions: true });
  const otherScheme = useComputedColorScheme() === "dark" ? "light" : "dark";
  useDocumentTitle([view.title, scope.service, "Frametap"].filter(Boolean).join(" · "));
  useHotkeys(HOTKEYS);
  const page = <view.Component key={scope.service} />;

  return (
    <>
      <header className="top">
        <Link className="brand" href={there("fleet")}>
          <img src="icon.svg" alt="" /> Frametap
        </Link>
        <nav aria-label="Views">
          {TABS.map(({ name, title }, index) => (
            <Link
              key={name}
              href={there(name)}
              title={`Key: ${index + 1}`}
              aria-current={name === (view.under ?? view.name) ? "page" : undefined}
            >
              {title}
            </Link>
          ))}
        </nav>
        <div className="actions">
          <Button {...QUIET} onClick={() => setColorScheme(otherScheme)}>
            {otherScheme === "dark" ? "Dark" : "Light"} theme
          </Button>
          <Button {...QUIET} onClick={signOut}>
            Sign out
          </Button>
        </div>
      </header>
      {scope.isValid && <ScopeBar />}
      <main>
        {!scope.isValid ? (
          <Note tone="bad">
            The address has a time that is neither a duration such as 15m nor a date.{" "}
            <Link href={here({ since: "", until: "" })}>Show the last hour</Link>
          </Note>
        ) : view.name === "fleet" ? (
          page
        ) : (
          <WithService>{page}</WithService>
        )}
      </main>
    </>
  );
}
