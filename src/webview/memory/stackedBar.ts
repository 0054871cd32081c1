import { PEAK_ROLE_LABELS } from "../../analysis/moduleWording";
import { formatBytes, sumBytes } from "../../analysis/sizes";
import { PEAK_ROLES, type PeakRole, type PeakShares } from "../../model/modules";
import { colored, element, size, swatch } from "../parts/dom";

export interface Segment {
  label: string;
  bytes: number;
  /** The name of a CSS custom property. */
  color: string;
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

export function roleColor(role: PeakRole): string {
  return `--role-${role}`;
}

/** A bar of memory by role, over its key. */
export function roleBar(roles: PeakShares): HTMLElement {
  const segments = PEAK_ROLES.flatMap((role) => {
    const bytes = roles[role];
    return bytes ? { label: PEAK_ROLE_LABELS[role], bytes, color: roleColor(role) } : [];
  });
  const key = segments.map(({ label, bytes, color }) => element("li", {}, swatch(color), `${label} `, size(bytes)));
  return element("div", { class: "roles" }, stackedBar(segments), element("ul", { class: "key" }, ...key));
}
