import { formatDuration } from "../core/duration.js";
import type { Message } from "./message.js";

/** A message that is waiting on one route. */
export interface Parcel {
  route: string;
  message: Message;
  queuedSince: number;
}

/** Turns each page that was resolved before it could be sent into one late notice. */
export function foldResolved(parcels: Parcel[]): Parcel[] {
  const kept = new Set<Parcel>();
  const unsent = new Map<string, Parcel[]>();
  for (const parcel of parcels) {
    const { key, phase } = parcel.message;
    const thread = `${parcel.route} ${key}`;
    const earlier = unsent.get(thread) ?? [];
    kept.add(parcel);
    if (phase !== "resolve") {
      unsent.set(thread, [...earlier, parcel]);
      continue;
    }
    unsent.delete(thread);
    const pages = earlier.filter(({ message }) => message.kind === "page");
    const [first] = pages;
    if (!first) continue;
    for (const page of pages) kept.delete(page);
    parcel.message = lateNotice(first.message, parcel.message, parcel.queuedSince - first.queuedSince);
  }
  return [...kept];
}

function lateNotice(page: Message, ending: Message, lasted: number): Message {
  const explanation = `This page could not be delivered in time. It was over ${formatDuration(lasted)} later.`;
  return {
    ...page,
    kind: "notice",
    phase: "resolve",
    headline: `Late notice, already over: ${page.headline}`,
    title: `Late notice, already over: ${page.title ?? page.headline}`,
    paragraphs: [`${explanation} ${ending.headline}`, ...page.paragraphs],
    fix: undefined,
    footer: ending.footer,
  };
}

/** Pages first, then notices, but nothing overtakes an earlier message about the same thing. */
export function inSendingOrder(parcels: Parcel[]): Parcel[] {
  const threads = new Set<string>();
  const heads = parcels.filter(({ route, message }) => threads.size < threads.add(`${route} ${message.key}`).size);
  return [...heads.filter(isPage), ...heads.filter((parcel) => !isPage(parcel))];
}

export function isPage({ message }: Parcel): boolean {
  return message.kind === "page";
}
