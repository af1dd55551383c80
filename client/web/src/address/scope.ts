// The service, labels and time range that every view is about.
import { parseDuration } from "#src/text/parse.ts";

import { useAddress } from "./address.ts";

export const DEFAULT_SINCE = "1h";

/** In milliseconds. `text` is a duration before `now`, or a date. NaN if it is neither. */
export function momentOf(text: string, now: number) {
  const ago = parseDuration(text);
  const moment = ago === undefined ? Date.parse(text) : now - ago / 1e6;
  return Math.min(Math.max(moment, 1), 4.5e12); // Nanoseconds must fit in 63 bits.
}

const toNs = (ms: number) => BigInt(Math.round(ms)) * 1_000_000n;

function labelsOf(pairs: string[]) {
  return Object.fromEntries(
    pairs.map((pair) => {
      const [key = "", ...value] = pair.split("=");
      return [key, value.join("=")];
    }),
  );
}

export class Scope {
  constructor(
    readonly service: string,
    /** Each is KEY=VALUE. */
    readonly labels: string[],
    readonly since: string,
    /** Empty for no end. */
    readonly until: string,
  ) {}

  /** How often answers are worth asking for again. */
  get every() {
    return this.until === "" && 5000;
  }

  get isValid() {
    return ![this.since, this.until || "0s"].some((text) => isNaN(momentOf(text, 0)));
  }

  between(since: string, until: string) {
    return new Scope(this.service, this.labels, since, until);
  }

  selection(now: number) {
    return {
      service: this.service,
      labels: labelsOf(this.labels),
      sinceUnixNs: toNs(momentOf(this.since, now)),
      untilUnixNs: this.until ? toNs(momentOf(this.until, now)) : 0n,
    };
  }

  /** `choice` is KEY=VALUE, a duration by which to go back, or anything else for the range's own. */
  baseline(choice: string, now: number) {
    if (choice === "") return undefined;
    const selection = this.selection(now);
    if (choice.includes("=")) return { ...selection, labels: labelsOf([...this.labels, choice]) };
    const until = selection.untilUnixNs || toNs(now);
    const back = BigInt(parseDuration(choice) ?? until - selection.sinceUnixNs);
    const moved = (ns: bigint) => (ns > back ? ns - back : 1n);
    return { ...selection, sinceUnixNs: moved(selection.sinceUnixNs), untilUnixNs: moved(until) };
  }
}

export function useScope() {
  const address = useAddress();
  return new Scope(
    address.get("service") ?? "",
    address.getAll("label"),
    address.get("since") ?? DEFAULT_SINCE,
    address.get("until") ?? "",
  );
}
