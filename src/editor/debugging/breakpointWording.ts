import { exactLevel } from "../../analysis/sizes";
import type { MemoryBreakpoints } from "../../model/run";
import { parseSize } from "../../model/typedSize";
import { UserError } from "../../model/userError";

/** `memory > 2GB · line adds > 100MB`, or nothing. */
export function breakpointsText({ allocated, lineAdds }: MemoryBreakpoints): string {
  return [allocated && `memory > ${allocated}`, lineAdds && `line adds > ${lineAdds}`].filter(Boolean).join(" · ");
}

/** Says how a size was understood, since GB and GiB differ, or why it was not. */
export function readTypedSize(text: string): { isValid: boolean; message: string } {
  try {
    const size = parseSize(text);
    return {
      isValid: true,
      message: "bytes" in size ? exactLevel(size.bytes) : `${text.trim()} of the device's capacity`,
    };
  } catch (error) {
    if (error instanceof UserError) return { isValid: false, message: error.message };
    throw error;
  }
}
