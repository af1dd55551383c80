// Reads what a user types, in the forms that the command line takes.
const UNITS: Record<string, number> = {
  ns: 1,
  us: 1e3,
  µs: 1e3,
  ms: 1e6,
  s: 1e9,
  min: 60e9,
  m: 60e9,
  h: 3600e9,
  d: 86400e9,
};
const PART = new RegExp(`(\\d+(?:\\.\\d+)?) ?(${Object.keys(UNITS).join("|")})`, "gy");

/** Such as `10ms` or `1m30s`, in nanoseconds. */
export function parseDuration(text: string): number | undefined {
  let ns = 0;
  let length = 0;
  for (const [part, amount, unit] of text.matchAll(PART)) {
    ns += Number(amount) * UNITS[unit!]!;
    length += part.length;
  }
  return length > 0 && length === text.length && ns < 2 ** 62 ? Math.round(ns) : undefined;
}

export const durationProblem = (text: string) =>
  text !== "" && parseDuration(text) === undefined && "Give a duration, such as 10ms";

/** Of a probe or a recording. Zero if there is none. */
export const parseId = (text: string) =>
  /^[0-9a-f]{1,16}$/i.test(text) ? BigInt(`0x${text}`) : 0n;
