import { z } from "zod";
import type { Place } from "../../model/place";
import type { Recording } from "../../model/recording";
import { PAGE_ACTIONS, type PageMessage } from "../../webview/protocol";

const place = z.object({ file: z.string(), line: z.int().positive() });
const pageMessage: z.ZodType<PageMessage> = z.discriminatedUnion("type", [
  z.object({ type: z.literal("ready") }),
  z.object({ type: z.literal("reveal"), place }),
  z.object({ type: z.literal("applyFix"), place }),
  z.object({ type: z.literal("action"), action: z.enum(PAGE_ACTIONS) }),
]);

/** Null for anything but a well-formed message about a file that the recording names. */
export function readPageMessage(data: unknown, recording: Recording): PageMessage | null {
  const message = pageMessage.safeParse(data).data;
  if (!message) return null;
  return "place" in message && !filesOf(recording).has(message.place.file) ? null : message;
}

function filesOf({ sources, scan, oom }: Recording): Set<string | undefined> {
  const errors = [scan?.oom, oom].flatMap((error) => error ?? []);
  const places: (Partial<Place> | null | undefined)[] = [
    ...(scan?.findings ?? []).flatMap((finding) => [...finding.allocatedAt, finding.keptAt, finding.fix?.edit]),
    ...(scan?.notes ?? []).flatMap((note) => [note, note.fix?.edit]),
    ...errors.flatMap((error) => [error, ...error.largest.map(({ allocatedAt }) => allocatedAt)]),
  ];
  return new Set([...sources.keys(), ...places.map((each) => each?.file)]);
}
