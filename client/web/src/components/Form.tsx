import type { ReactNode } from "react";

/** A row of fields. The browser itself never submits it. */
export function Form({
  label,
  submit,
  children,
}: {
  label: string;
  submit: () => void;
  children: ReactNode;
}) {
  return (
    <form
      className="panel fields"
      aria-label={label}
      onSubmit={(event) => {
        event.preventDefault();
        submit();
      }}
    >
      {children}
    </form>
  );
}
