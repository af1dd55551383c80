import type { Evidence, Finding } from "#proto/explain";
import { there } from "#src/address/address.ts";
import { Bar } from "#src/components/layout.tsx";
import { LinkButton } from "#src/components/Link.tsx";
import { countText, shareOf, shareText } from "#src/text/format.ts";

export const CHOSEN = "var(--chosen)";
export const OTHERS = "var(--others)";

function Share({ evidence, color, group }: { evidence?: Evidence; color: string; group: string }) {
  const { matching = 0n, judged = 0n } = evidence ?? {};
  return (
    <div>
      <b className="big" style={{ color }}>
        {shareText(shareOf(matching, judged))}
      </b>{" "}
      <span className="dim">
        {countText(matching)} of {countText(judged)} {group}
      </span>
    </div>
  );
}

/** Each group's bars are shares of that group, since one is often far the smaller. */
function Distribution({ finding: { distribution, chosen, others } }: { finding: Finding }) {
  const line = (count: bigint, evidence: Evidence | undefined, color: string, group: string) => (
    <div className="pair" aria-label={`${count} ${group}`}>
      <Bar share={Math.min(1, shareOf(count, evidence?.judged ?? 0n))} color={color} />
      <small className="dim">{countText(count)}</small>
    </div>
  );
  return (
    <dl className="distribution">
      {distribution.map((row, index) => (
        <div key={index}>
          <dt className="code" title={row.label}>
            {row.label}
          </dt>
          <dd>
            {line(row.chosen, chosen, CHOSEN, "chosen")}
            {line(row.others, others, OTHERS, "others")}
          </dd>
        </div>
      ))}
    </dl>
  );
}

export function FindingCard({
  finding,
  rank,
  target,
}: {
  finding: Finding;
  rank: number;
  target: string;
}) {
  const { path, claim, condition, chosen, others, sameAs, sameAsCount } = finding;
  const [left, right] = [chosen?.exampleIds[0], others?.exampleIds[0]];
  return (
    <li className="panel finding">
      <div className="stack">
        <h2>
          <span className="rank">{rank}</span>
          <span className="code">
            {path} <em>{claim}</em>
          </span>
        </h2>
        <div className="facts">
          <Share evidence={chosen} color={CHOSEN} group="chosen" />
          <Share evidence={others} color={OTHERS} group="others" />
        </div>
        {sameAs.length > 0 && (
          <details>
            <summary className="dim">
              {countText(sameAsCount)} more that pick out the same calls
            </summary>
            {sameAs.map((text) => (
              <div key={text} className="code">
                {text}
              </div>
            ))}
          </details>
        )}
        <div className="buttons">
          {left && <LinkButton href={there("snapshot", { id: left })}>Example</LinkButton>}
          {left && right && (
            <LinkButton href={there("diff", { left, right })}>Beside another call</LinkButton>
          )}
          {condition && (
            <>
              <LinkButton href={there("snapshots", { target, where: condition })}>
                All such calls
              </LinkButton>
              <LinkButton href={there("probes", { kind: "trace", target, when: condition })}>
                Trace such calls
              </LinkButton>
            </>
          )}
        </div>
      </div>
      <Distribution finding={finding} />
    </li>
  );
}
