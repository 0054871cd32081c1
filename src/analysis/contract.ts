// The JSON that the commands write. Programs rely on these fields: add to them, and never change one.
import type { Recording } from "../model/recording";

function stepsJson(recording: Recording): object {
  const steps = recording.samples.flatMap(({ span, devices }) =>
    span.kind === "line" ? devices.map((device) => ({ ...span.place, ...device })) : [],
  );
  return { steps };
}

export function contractJson(recording: Recording): object {
  switch (recording.kind) {
    case "steps":
      return { ...stepsJson(recording), notices: recording.notices };
    case "run":
      return { lines: [...recording.lineTotals.values()], oom: recording.oom, notices: recording.notices };
    case "scan":
      return { ...recording.scan, notices: recording.notices };
  }
}
