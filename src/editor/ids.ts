// The ids that package.json declares. A unit test keeps the two in step.
import type { Tone } from "../analysis/lineHints";

export const DEBUG_TYPE = "memstep";
export const PANEL_VIEW_TYPE = "memstep.panel";
export const SCANNING_CONTEXT = "memstep.scanning";
export const RECORDING_CONTEXT = "memstep.recording";

export const COMMANDS = {
  debugCurrentFile: "memstep.debugCurrentFile",
  runAndRecord: "memstep.runAndRecord",
  stopRecording: "memstep.stopRecording",
  followRecording: "memstep.followRecording",
  breakWhenMemoryPasses: "memstep.breakWhenMemoryPasses",
  breakWhenLineAdds: "memstep.breakWhenLineAdds",
  clearMemoryBreakpoints: "memstep.clearMemoryBreakpoints",
  continueUntilMemoryGrows: "memstep.continueUntilMemoryGrows",
  stepOneIteration: "memstep.stepOneIteration",
  scanRecordedLoop: "memstep.scanRecordedLoop",
  scanForLeaks: "memstep.scanForLeaks",
  scanThisLoop: "memstep.scanThisLoop",
  scanAgain: "memstep.scanAgain",
  cancelScan: "memstep.cancelScan",
  showPanel: "memstep.showPanel",
  clear: "memstep.clear",
} as const;

/** Called by the editor, never from the palette. */
export const INTERNAL_COMMANDS = {
  pickArguments: "memstep.pickArguments",
  offerScanAgain: "memstep.offerScanAgain",
} as const;

export const SETTING_DEFAULTS = {
  "memstep.hints.enabled": true,
  "memstep.panel.openOnStart": true,
  "memstep.scan.maxSeconds": 60,
  "memstep.scan.keepRunning": false,
  "memstep.scan.env": {} as Record<string, string | null>,
  "memstep.scan.args": [] as string[],
};

export function colorId(tone: Tone): string {
  return `memstep.${tone}`;
}
