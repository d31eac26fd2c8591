import { expect, test } from "vitest";
import { CHAIN, channelsOn, routesFor } from "../../src/notify/routing.js";

const channels = [
  { name: "ops" },
  { name: "log", quiet: true },
  { name: "chores", quiet: true, topics: ["duty"] },
  { name: "ads", topics: ["duty:ads"] },
  { name: "tickets", always: true, topics: ["problem"] },
];

test.for([
  ["page", "finding", "ops log"],
  ["notice", "finding", "log ops"],
  ["notice", "duty:digest", "chores log ops"],
  ["notice", "duty:ads", "chores ads log ops"],
  ["page", "duty:ads", "ads ops chores log"],
  ["page", "duty:digest", "ops chores log"],
])("a %s about %s tries %s", ([kind, topic, order]) => {
  expect(channelsOn(CHAIN, { kind, topic }, channels).map(({ name }) => name)).toEqual(order.split(" "));
});

test("a channel that takes copies gets only its topics", () => {
  expect(routesFor({ topic: "problem" }, channels)).toEqual([CHAIN, "tickets"]);
  expect(routesFor({ topic: "finding" }, channels)).toEqual([CHAIN]);
});

test.for([2, 4])("a message that no channel asks for is still sent", (index) => {
  const [only, message] = [[channels[index]], { kind: "page", topic: "finding" }];

  expect(routesFor(message, only).flatMap((route) => channelsOn(route, message, only))).toEqual(only);
});
