import { platformText } from "../analysis/reportWording";
import { formatBytes } from "../analysis/sizes";
import { deviceLabel } from "../model/device";
import type { DeviceInfo, Recording } from "../model/recording";
import { changeDetector, element, fill } from "./parts/dom";

/** The versions and devices that a recording was made with: one line, which opens to the whole list. */
export class PlatformView {
  readonly node = element("details", { class: "platform", hidden: "" });
  private readonly changed = changeDetector();

  render(recording: Recording): void {
    const { platform } = recording;
    if (!this.changed(platform)) return;
    const versions = Object.entries(platform.versions);
    const devices = platform.devices.map((device) => [deviceLabel(device), describeDevice(device)]);
    const rows = [...versions, ...devices].flatMap(([term, text]) => [
      element("dt", {}, term),
      element("dd", {}, text),
    ]);
    const summary = platformText(recording);
    this.node.hidden = rows.length === 0;
    fill(this.node, element("summary", { title: "Versions and devices" }, summary), element("dl", {}, ...rows));
  }
}

export function describeDevice({ name, capacityBytes }: DeviceInfo): string {
  return [name, capacityBytes && formatBytes(capacityBytes)].filter(Boolean).join(", ") || "in use";
}
