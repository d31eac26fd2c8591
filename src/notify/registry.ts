import { z } from "zod";
import type { Channel, Transport } from "./channel.js";
import { consoleSettings, consoleTransport } from "./console.js";
import { slackSettings, slackTransport } from "./slack.js";

export interface ChannelPlacement {
  name: string;
  /** Where the console channel writes. */
  print: (text: string) => void;
}

function channelType<T extends z.ZodType<Omit<Channel, keyof Transport | "name"> & { type: string }>>(
  settings: T,
  create: (settings: z.output<T>, placement: ChannelPlacement) => Transport,
) {
  return settings.transform((parsed) => ({
    type: parsed.type,
    open(placement: ChannelPlacement): Channel {
      const { quiet, always, topics, remind, mention } = parsed;
      return { ...create(parsed, placement), name: placement.name, quiet, always, topics, remind, mention };
    },
  }));
}

export const channelConfig = z.discriminatedUnion("type", [
  channelType(slackSettings, slackTransport),
  channelType(consoleSettings, (_settings, { print }) => consoleTransport(print)),
]);
