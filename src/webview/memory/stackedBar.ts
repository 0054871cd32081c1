import { ROLE_LABELS } from "../../analysis/inventoryWording";
import { formatBytes, sumBytes } from "../../analysis/sizes";
import { ROLES, type Role } from "../../model/inventory";
import { colored, element, size, swatch } from "../parts/dom";

export interface Segment {
  label: string;
  bytes: number;
  /** The name of a CSS custom property. */
  color: string;
}

/** `12%`. Nothing that exists is given as 0%, and no mere part as 100%. */
export function percent(bytes: number, ofBytes: number): string {
  const share = ofBytes ? (100 * bytes) / ofBytes : 0;
  if (share > 0 && share < 0.5) return "<1%";
  return share >= 99.5 && share < 100 ? ">99%" : `${Math.round(share)}%`;
}

export function stackedBar(segments: Segment[]): HTMLElement {
  const drawn = segments.filter(({ bytes }) => bytes > 0);
  const total = sumBytes(drawn);
  const describe = ({ label, bytes }: Segment) => `${label}: ${formatBytes(bytes)}`;
  const pieces = drawn.map((segment) => {
    const piece = colored(element("span", { title: describe(segment) }), segment.color);
    piece.style.width = `${(100 * segment.bytes) / total}%`;
    return piece;
  });
  return element("div", { class: "stacked", role: "img", "aria-label": drawn.map(describe).join(", ") }, ...pieces);
}

export function roleColor(role: Role): string {
  return `--role-${role}`;
}

/** A bar of memory by role, over its key. */
export function roleBar(roles: Partial<Record<Role, number>>): HTMLElement {
  const segments = ROLES.flatMap((role) => {
    const bytes = roles[role];
    return bytes ? { label: ROLE_LABELS[role], bytes, color: roleColor(role) } : [];
  });
  const key = segments.map(({ label, bytes, color }) => element("li", {}, swatch(color), `${label} `, size(bytes)));
  return element("div", { class: "roles" }, stackedBar(segments), element("ul", { class: "key" }, ...key));
}
