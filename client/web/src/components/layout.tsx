import type { ReactNode } from "react";

interface Props {
  title: ReactNode;
  detail?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}

export function Page({ title, detail, actions, children }: Props) {
  return (
    <>
      <header className="page-head">
        <h1>{title}</h1>
        <span className="dim">{detail}</span>
        <div className="actions">{actions}</div>
      </header>
      {children}
    </>
  );
}

export function Panel({ title, detail, actions, children }: Props) {
  return (
    <section className="panel" aria-label={typeof title === "string" ? title : undefined}>
      <header>
        <h2>{title}</h2>
        <span className="dim">{detail}</span>
        <div className="actions">{actions}</div>
      </header>
      {children}
    </section>
  );
}

export type Tone = "plain" | "good" | "warn" | "bad";

export function Tag({ tone = "plain", children }: { tone?: Tone; children: ReactNode }) {
  return <span className={`tag ${tone}`}>{children}</span>;
}

export function Tags({ texts }: { texts: string[] }) {
  return texts.map((text) => <Tag key={text}>{text}</Tag>);
}

export function Bar({ share, color = "var(--accent)" }: { share: number; color?: string }) {
  return (
    <span className="bar" aria-hidden>
      <span style={{ width: share > 0 ? `max(2px, ${share * 100}%)` : 0, background: color }} />
    </span>
  );
}

export function Swatch({ color, children }: { color: string; children: ReactNode }) {
  return (
    <span className="swatch">
      <i style={{ background: color }} />
      {children}
    </span>
  );
}
