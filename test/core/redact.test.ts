import fc from "fast-check";
import { expect, test } from "vitest";
import { createRedactor } from "../../src/core/redact.js";
import { addObservation } from "../../src/signals/readings.js";

const S = "s3cretValue9s3cretValue9s3cret";

test.each([
  `Authorization: Bearer ${S}`,
  `authorization="Basic ${S}"`,
  `postgres://app:${S}@db/prod`,
  `redis://:${S}@cache`,
  `GET /x?page=1&access_token=${S}&y=2`,
  `https://a.test/f?sig=${S}`,
  `{"password": "two ${S} words"}`,
  `{\\"api_key\\":\\"${S}\\"}`,
  `DB_PASSWORD=${S}`,
  `AWS_SECRET_ACCESS_KEY = ${S}`,
  `https://hooks.slack.com/services/T0/B0/${S}`,
  `https://hc-ping.com/${S}/start`,
  `http://kuma/api/push/${S}?status=up`,
  `key sk-ant-api03-${S} was used`,
  `xoxb-12-${S}`,
  `ghp_${S}`,
  `eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0In0.${S}`,
  `Cookie: session=${S}; theme=dark`,
  `-----BEGIN RSA PRIVATE KEY-----\n${S}\n-----END RSA PRIVATE KEY-----`,
])("the secret in %s is hidden", (text) => {
  const redact = createRedactor();
  expect(redact(text)).not.toContain("s3cret");
  expect(redact(redact(text))).toBe(redact(text));
});

test.each([
  "the bearer of bad news",
  "tokens: 1500",
  "https://a.test/ping/eu?page=2",
  "commit 3b509a9 at 12:30:45",
  "password reset failed",
])("%s is left alone", (text) => {
  expect(createRedactor()(text)).toBe(text);
});

test("no part of a configured secret survives, wherever a long text is cut", () => {
  const secret = "Qz/7+Qz/7+Qz/7+Qz/7";
  const redact = createRedactor([secret]);
  fc.assert(
    fc.property(
      fc.integer({ min: 0, max: 600 }),
      fc.constantFrom(secret, encodeURIComponent(secret)),
      (padding, written) => {
        const readings = new Map();
        const text = "x".repeat(padding) + written;
        for (const [index, seen] of [
          text,
          { unknown: text },
          { rows: [[text, { [text]: text }]] },
          { value: 1, detail: [text] },
        ].entries()) {
          addObservation(readings, { name: `a.s${index}`, origins: [] }, seen, redact);
        }
        expect(JSON.stringify([...readings])).not.toContain("Q");
      },
    ),
    { seed: 4, numRuns: 300 },
  );
});
