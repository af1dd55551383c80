import type { ListedValue } from "#proto/snapshot_view";

function kindOf({ redaction, omission, type }: ListedValue) {
  if (redaction) return "redacted";
  if (omission) return "cut";
  if (type === "str" || type === "bytes") return "string";
  return ["int", "float", "bool", "NoneType"].includes(type) ? "scalar" : "";
}

export function ValueText({ value }: { value?: ListedValue }) {
  if (!value) return <i className="dim">missing</i>;
  return <span className={`code value ${kindOf(value)}`}>{value.text}</span>;
}
