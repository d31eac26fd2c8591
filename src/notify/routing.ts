import type { Channel } from "./channel.js";
import type { Message } from "./message.js";

/** The route that tries the channels in turn. Any other route is the name of one channel. */
export const CHAIN = "*";

/** A message goes once down the chain, and once to each channel that takes a copy of everything. */
export function routesFor(channels: Channel[]): string[] {
  const copies = channels.filter(({ always }) => always).map(({ name }) => name);
  return copies.length < channels.length ? [CHAIN, ...copies] : copies;
}

/** The channels to try, best first. Empty when the route has left the config. */
export function channelsOn(route: string, message: Message, channels: Channel[]): Channel[] {
  if (route !== CHAIN) return channels.filter(({ name }) => name === route);
  const chain = channels.some(({ always }) => !always) ? channels.filter(({ always }) => !always) : channels;
  const suits = (channel: Channel) => channel.quiet === (message.kind === "notice");
  return [...chain.filter(suits), ...chain.filter((channel) => !suits(channel))];
}
