import fc from "fast-check";
import { expect, test } from "vitest";
import { parseExpression } from "../../src/core/expression.js";
import { addDerived, addObservation } from "../../src/signals/readings.js";

const readings = new Map();
for (const [name, seen] of Object.entries({
  "a.n": 7,
  "a.mode": "live",
  "b.zero": 0,
  "b.gone": null,
  "c.down": { unknown: "HTTP 500" },
  "app.version": "v2",
  "derived.gap": 3,
  "db.queues": {
    rows: [
      ["email", { depth: 4 }],
      ["sms out", { depth: 40 }],
    ],
  },
  "web.errors": { rows: [["api", 2]] },
})) {
  addObservation(readings, { name, origins: [name.split(".")[0]], evidence: name !== "app.version" }, seen, String);
}

test.each([
  ["abs(b.zero - a.n) > 1", { value: true }],
  ["a.n / 2", { value: 3.5 }],
  ["1 / 2 * a.n", { value: 3.5 }],
  ["a.n == 7 && a.mode != 'test'", { value: true }],
  ["gap + derived.gap", { value: 6 }],
  ['db.queues["sms out"].depth + db.queues.email.depth + web.errors["api"]', { value: 46 }],
  ["size(db.queues) == 2 && db.queues.exists(q, db.queues[q].depth > 30)", { value: true }],
  ["size(web.errors) / size(db.queues)", { value: 0.5 }],
  ["!has(b.gone)", { value: true }],
  ["b.gone != 1", { absent: "b.gone is absent" }],
  ['web.errors["cdn"] > 1', { absent: 'web.errors["cdn"] is absent' }],
  ["!has(c.down)", { unknown: "c.down is unknown" }],
  ["a.n / b.zero", { unknown: "division by zero" }],
  ["a.typo > 1", { unknown: "there is no signal a.typo" }],
])("%s", (text, outcome) => {
  expect(parseExpression(text).evaluate(readings)).toEqual(outcome);
});

test("arithmetic is ordinary arithmetic, whether numbers are written whole or not", () => {
  const operator = fc.constantFrom("+", "-", "*", "/");
  const apply = (a, symbol, b) => ({ "+": a + b, "-": a - b, "*": a * b, "/": a / b })[symbol];
  fc.assert(
    fc.property(
      fc.integer({ min: 1, max: 99 }),
      operator,
      fc.integer({ min: 1, max: 99 }),
      operator,
      (a, first, b, second) => {
        expect(parseExpression(`(${a} ${first} ${b}) ${second} a.n`).evaluate(readings).value).toBeCloseTo(
          apply(apply(a, first, b), second, 7),
        );
      },
    ),
    { seed: 2 },
  );
});

test("a derived signal carries its inputs' origins, and cannot turn context into evidence", () => {
  const derive = (text) => {
    const own = new Map(readings);
    addDerived(own, { name: "derived.d", expression: parseExpression(text), evidence: true });
    return own.get("derived.d");
  };
  expect(derive("a.n - b.zero")).toMatchObject({ value: 7, origins: ["a", "b"], evidence: true });
  expect(derive("app.version == 'v2'").evidence).toBe(false);
  expect(derive("a.n - c.down").unknown).toBeDefined();
});
