import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { closing } from "../support/cleanup.js";
import { discover, hurriedClock, mistakesIn, openSource } from "../support/open-source.js";
import { freePort, startPostgres } from "../support/real-servers.js";

let server;
let roles = 0;

beforeAll(async () => {
  server = await startPostgres();
  await server.sql(`
    create table jobs (id bigserial, queue text, event text, made timestamptz, made_local timestamp);
    insert into jobs (queue, event, made, made_local) values
      ('email', 'e1', '2027-01-01 23:59Z', '2027-01-01 18:59'), ('email', 'e1', '2027-01-01 23:00Z', null),
      ('sms', 'it''s; --', '2027-01-01 22:00Z', null);
    create table orders (id int, total numeric);
    insert into orders values (1, 12.50);
    create view waiting as select * from jobs;
    create function job_count() returns bigint language plpgsql as 'begin return (select count(*) from jobs); end';
    create function sweep() returns int language sql security definer as 'delete from orders returning 1'`);
});
afterAll(() => server.close());

/** A role that can read, and do whatever `extra` adds for ROLE. */
async function role(extra = "") {
  const name = `role${++roles}`;
  const reading = "create role ROLE login password 'p@ss/word'; grant select on all tables in schema public to ROLE";
  await server.sql(`${reading}; ${extra}`.replaceAll("ROLE", name));
  return { name, url: server.urlFor(name, "p@ss/word") };
}

async function open(signals = {}, settings = {}) {
  const { name, url } = await role();
  const clock = hurriedClock();
  return { ...openSource({ type: "postgres", url, signals, ...settings }, { clock }), role: name, clock };
}

const unknown = (why) => expect.objectContaining({ unknown: expect.stringContaining(why) });
const observe = async (signal, event) => (await (await open({ a: signal })).read(event)).a;

describe("values", () => {
  test.each([
    ["select count(*) from jobs;", 3],
    ["select sum(total) from orders -- takings", 12.5],
    ["select true", true],
    ["select '007'", "007"],
    ["select interval '1 day 2 minutes 1.5 seconds'", 86_521.5],
    ["select interval '-1 month -90 seconds'", -2_592_090],
    ["select max(id) from jobs where false", null],
    ["select id from jobs where false", null],
    [{ query: "select max(made) from jobs", as: "age" }, 60],
    [{ query: "select max(made_local) from jobs", as: "age", timezone: "America/New_York" }, 60],
    [{ query: "select max(made_local) from jobs", as: "age" }, unknown("set timezone")],
    [{ query: "select 9007199254740993", as: "text" }, "9007199254740993"],
    ["select queue from jobs", unknown("set key")],
    ["select queue, count(*), count(made) from jobs group by 1", unknown("name each with AS")],
  ])("%j", async (signal, expected) => expect(await observe(signal)).toEqual(expected));

  test("a table is a table with two rows, one or none", async () => {
    const source = await open({
      a: "select queue, count(*) as depth from jobs where queue ~ {{event.id}} group by 1 order by 1",
    });
    const [email, sms] = [
      ["email", { depth: 2 }],
      ["sms", { depth: 1 }],
    ];
    expect((await source.read("m")).a).toEqual({ rows: [email, sms] });
    expect((await source.read("sms")).a).toEqual({ rows: [sms] });
    expect((await source.read("none")).a).toEqual({ rows: [] });
  });

  test("aggregates side by side are named values, and only timestamps become ages", async () => {
    const signal = { query: "select count(*) as waiting, min(made) as oldest from jobs", as: "age" };
    expect(await observe(signal)).toEqual({
      rows: [
        ["waiting", 3],
        ["oldest", 7200],
      ],
    });
  });

  test("an id column names rows", async () => {
    expect(await observe("select id, total from orders")).toEqual({ rows: [["1", { total: 12.5 }]] });
  });

  test.each(["{{event.id}}", "'{{ event.id }}'"])("an event field written as %s stays a value", async (field) => {
    expect(await observe(`select count(*) from jobs where event = ${field}`, "it's; --")).toBe(1);
  });

  test("an event field inside a longer string is a mistake in the config", () => {
    const signals = { a: "select 1 where 'x' like '%{{event.id}}%'" };
    expect(mistakesIn({ type: "postgres", url: server.url, signals })).toContain("cannot be part of");
  });

  test("rows are discovered as events", async () => {
    const query = "select 'Sale' as name, 9007199254740993 as id, 3 as lanes";
    const id = "9007199254740993";
    expect(await discover({ type: "postgres", url: (await role()).url, query })).toEqual([
      { id, name: "Sale", fields: { id, name: "Sale", lanes: 3 } },
    ]);
  });
});

describe("limits", () => {
  test.each([
    ["select 1; select 2", "one SELECT"],
    ["delete from orders", "one SELECT"],
    ["select sweep()", "read-only transaction"],
    ["select generate_series(1, 1e12)", "limit of 10000 rows"],
    ["select repeat('x', 20000000)", "limit of 16 MB"],
  ])("%s is refused, alone", async (query, why) => {
    const source = await open({ bad: query, good: "select count(*) from orders" });
    expect(await source.read()).toEqual({ bad: unknown(why), good: 1 });
    await expect(source.query(query)).rejects.toThrow(why);
  });

  test("the server itself ends a slow query", async () => {
    const source = await open({ slow: "select pg_sleep(600)" }, { timeout: "2s" });
    await source.read().catch(() => {});
    const running = `select 1 from pg_stat_activity where usename = '${source.role}' and state = 'active'`;
    await vi.waitFor(async () => expect(await server.sql(running)).toEqual([]), 30_000);
  });

  test("a deep look leaves no lock behind", async () => {
    await (await open()).query("select pg_advisory_lock(1)");
    const locks = "select 1 from pg_locks where locktype = 'advisory'";
    await vi.waitFor(async () => expect(await server.sql(locks)).toEqual([]), 30_000);
  });

  test("a connection dropped in mid-query fails that signal", async () => {
    const source = await open({ a: "select pg_sleep(600)" }, { timeout: "60s" });
    const reading = source.read();
    const drop = `select pg_terminate_backend(pid) from pg_stat_activity
      where usename = '${source.role}' and wait_event = 'PgSleep'`;
    await vi.waitFor(async () => expect(await server.sql(drop)).toHaveLength(1), 30_000);
    expect(await reading).toEqual({ a: unknown("terminat") });
  });

  test("reading resumes after the server has been away", async () => {
    const port = await freePort();
    const start = async () => {
      const own = closing(await startPostgres({ port }));
      await own.sql("create role reader login password 'p'");
      return own;
    };
    const first = await start();
    const source = openSource({ type: "postgres", url: first.urlFor("reader", "p"), signals: { a: "select 1" } });
    expect(await source.read()).toEqual({ a: 1 });
    await first.close();
    await expect(source.check()).rejects.toMatchObject({ kind: "transient" });
    await start();
    expect(await source.read()).toEqual({ a: 1 });
  });
});

describe("origins", () => {
  test.each([
    ["select max(id) from jobs", ["jobs"]],
    ["select count(*) from waiting", ["jobs"]],
    ["select job_count()", ["jobs"]],
    ["select count(*) from orders join jobs using (id)", ["jobs", "orders"]],
    ["select 41", ["jobs", "orders"]],
    ["select count(*) from pg_stat_activity", []],
  ])("%s is no second witness to %j", async (query, shared) => {
    const source = await open({ jobs: "select count(*) from jobs", orders: "select count(*) from orders" });
    await source.read();
    const { origins } = await source.query(query);
    expect(source.origins("jobs")).not.toEqual(source.origins("orders"));
    expect(["jobs", "orders"].filter((name) => origins.includes(source.origins(name)[0]))).toEqual(shared);
    expect(origins.join()).not.toContain("word");
  });
});

describe("roles", () => {
  test.each([
    ["alter role ROLE superuser", "is a superuser"],
    ["alter role ROLE noinherit; grant postgres to ROLE", "is a superuser (through postgres)"],
    ["alter role ROLE createrole", "CREATEROLE"],
    ["alter role ROLE replication", "REPLICATION"],
    ["grant delete on jobs to ROLE", "can write to jobs"],
    ["grant update (queue) on jobs to ROLE", "can write to jobs"],
    ["grant insert on waiting to ROLE", "can write to waiting"],
    ["grant usage on jobs_id_seq to ROLE", "can write to jobs_id_seq"],
    ["create role ROLE_w; grant truncate on jobs to ROLE_w; grant ROLE_w to ROLE; alter role ROLE noinherit", "_w)"],
    ["create table ROLE_t (); alter table ROLE_t owner to ROLE; revoke all on ROLE_t from ROLE", "owns table"],
    ["grant create on schema public to ROLE", "can create objects in schema public"],
    ["grant create on database postgres to ROLE", "can create schemas"],
    ["grant pg_write_all_data to ROLE", "pg_write_all_data"],
    ["grant pg_read_server_files to ROLE", "pg_read_server_files"],
    ["grant pg_execute_server_program to ROLE", "pg_execute_server_program"],
    ["grant execute on function lo_export to ROLE", "lo_export"],
  ])("after `%s` nothing is queried", async (grant, why) => {
    const { url } = await role(grant);
    const source = openSource({ type: "postgres", url, signals: { a: "select 1" } });
    const refused = { kind: "credential", message: expect.stringContaining(why) };
    await expect(source.read()).rejects.toMatchObject(refused);
    await expect(source.query("select 1")).rejects.toMatchObject(refused);
    await expect(source.check()).rejects.toMatchObject(refused);
    await expect(discover({ type: "postgres", url, query: "select 1" })).rejects.toMatchObject(refused);
  });

  const remedyOf = (source) => source.check().catch(({ message }) => message.split("\n").slice(1).join("\n"));

  test("the lines in the refusal make a role that is accepted", async () => {
    await server.sql(await remedyOf(openSource({ type: "postgres", url: server.url, signals: {} })));
    const url = server.urlFor("onshift_reader", "choose-one");
    expect(await openSource({ type: "postgres", url, signals: { a: "select count(*) from jobs" } }).read()).toEqual({
      a: 3,
    });
  });

  test("a right of PUBLIC is refused with the line that revokes it", async () => {
    const source = await open({ a: "select 1" });
    await server.sql("grant update (total) on orders to public");
    await server.sql(await remedyOf(source));
    expect(await source.read()).toEqual({ a: 1 });
  });

  test("PostgreSQL 14's default rights, and the monitoring roles, are accepted", async () => {
    const { url } = await role("grant create on schema public to public; grant pg_monitor, pg_read_all_data to ROLE");
    onTestFinished(() => server.sql("revoke create on schema public from public"));
    expect(await openSource({ type: "postgres", url, signals: { a: "select 1" } }).read()).toEqual({ a: 1 });
  });

  test("a right granted later stops reads within a minute", async () => {
    const source = await open({ a: "select 1" });
    await source.read();
    await server.sql(`grant insert on jobs to ${source.role}`);
    source.clock.pass(60_000);
    await expect(source.read()).rejects.toMatchObject({ kind: "credential" });
  });

  test("a wrong password is a rejected credential", async () => {
    const url = server.urlFor((await role()).name, "wrong");
    await expect(openSource({ type: "postgres", url, signals: {} }).check()).rejects.toMatchObject({
      kind: "credential",
    });
  });
});
