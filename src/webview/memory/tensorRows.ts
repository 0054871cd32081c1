// A tree of tensors as the flat rows that a list draws.
import type { TensorGroup } from "../../analysis/tensorTree";
import type { LiveTensor } from "../../model/inventory";

/** Freed tensors are no longer there to be asked about, and their ids may have been used again. */
export type Life = "alive" | "born" | "freed";

export type Row = { depth: number; life: Life } & ({ tensor: LiveTensor } | { group: TensorGroup; open: boolean });

export interface Listing {
  life: Life;
  root: TensorGroup;
  /** Makes the root a row of its own. */
  title?: string;
}

export function rowKey(row: Row): string {
  return "tensor" in row ? `${row.life} #${row.tensor.id}` : groupKey(row.life, row.group);
}

function groupKey(life: Life, { key }: TensorGroup): string {
  return `${life} ${key}`;
}

/** A group that the user has not opened or closed is open when `allOpen` is set, or when it is its parent's main part. */
export function visibleRows(listings: Listing[], opened: Record<string, boolean>, allOpen: boolean): Row[] {
  const rows: Row[] = [];
  const addGroup = (group: TensorGroup, life: Life, depth: number, isMain: boolean) => {
    const open = opened[groupKey(life, group)] ?? (allOpen || isMain);
    rows.push({ group, open, life, depth });
    if (open) addContents(group, life, depth + 1);
  };
  const addContents = ({ groups, tensors, bytes }: TensorGroup, life: Life, depth: number) => {
    const isAlone = groups.length === 1 && tensors.length === 0;
    // Not one that lists tensors, which would push its siblings out of view.
    const isMainModule = (group: TensorGroup) => group.groups.length > 0 && 2 * group.bytes > bytes;
    for (const group of groups) addGroup(group, life, depth, isAlone || isMainModule(group));
    for (const tensor of tensors) rows.push({ tensor, life, depth });
  };
  for (const { life, root, title } of listings) {
    if (title === undefined) addContents(root, life, 0);
    else if (root.count > 0) addGroup({ ...root, label: title }, life, 0, true);
  }
  return rows;
}
