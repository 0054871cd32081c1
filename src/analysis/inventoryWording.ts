import type { Part, Role } from "../model/inventory";

export const ROLE_LABELS: Record<Role, string> = {
  parameters: "Parameters",
  buffers: "Buffers",
  gradients: "Gradients",
  optimizerState: "Optimizer state",
  savedForBackward: "Saved for backward",
  inputs: "Inputs",
  other: "Other",
};

export const PART_LABELS: Record<Part, string> = {
  tensors: "Tensors",
  workspaces: "Library workspaces",
  rounding: "Rounding",
  unexplained: "Unexplained",
  awaitingStreams: "Freed, awaiting a stream",
  fragments: "Fragments",
  cache: "Allocator's cache",
  context: "Context and other libraries",
  otherProcesses: "Other processes",
  unexplainedOutside: "Unexplained, outside the allocator",
};
