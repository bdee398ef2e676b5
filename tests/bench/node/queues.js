// Drains one queue and prints its jobs per second. Every queue gets the same driver and connections.

import { Logger, run, runMigrations } from "graphile-worker";
import pg from "pg";
import PgBoss from "pg-boss";

/** @type {{queue: "legwork" | "graphile" | "boss", url: string, clients: number, workers?: number, batch: number, jobs: number}} */
const { queue, url, clients, workers, batch, jobs } = JSON.parse(process.env.ARGUMENT ?? "");
const pool = new pg.Pool({ connectionString: url, max: clients });
pool.on("error", console.error).on("connect", (client) => client.on("error", console.error));

let done = 0;
let warmAt = 0;
let doneWhenWarm = 0;

/**
 * Times the work from a fifth to nine tenths, which leaves out warming up and the last stragglers.
 * @param {number} more
 */
function count(more) {
  done += more;
  if (!warmAt && done >= 0.2 * jobs) {
    [warmAt, doneWhenWarm] = [performance.now(), done];
  } else if (done >= 0.9 * jobs) {
    console.log((1000 * (done - doneWhenWarm)) / (performance.now() - warmAt));
    process.exit(0);
  }
}

/** @param {(client: number) => Promise<number>} cycle claims and completes, and says how many */
async function drain(cycle) {
  await pool.query("VACUUM ANALYZE");
  const work = async (/** @type {number} */ client) => {
    for (;;) count(await cycle(client));
  };
  await Promise.all(Array.from({ length: clients }, (_, client) => work(client)));
}

async function legwork() {
  const claim = "SELECT * FROM legwork.claim($1, '{linux}', $2, lease => '60 s')";
  const complete = batch === 1 ? "SELECT legwork.complete($1, $2)" : "SELECT legwork.complete_many($1, $2)";
  await drain(async (client) => {
    const { rows } = await pool.query({ name: "claim", text: claim, values: [`runner-${client}`, batch] });
    if (rows.length > 0) {
      const values = batch === 1 ? [rows[0].token, "success"] : [rows.map((row) => row.token), rows.map(() => "success")];
      await pool.query({ name: "complete", text: complete, values });
    }
    return rows.length;
  });
}

async function graphile() {
  const options = { pgPool: pool, logger: new Logger(() => () => {}), noHandleSignals: true };
  await runMigrations(options);
  const specs = "SELECT json_populate_record(NULL::graphile_worker.job_spec, json_build_object('identifier', 'test', 'payload', json_build_object('shard', n))) FROM generate_series(1, $1) n";
  await pool.query(`SELECT count(*) FROM graphile_worker.add_jobs(ARRAY(${specs}))`, [jobs]);
  await pool.query("VACUUM ANALYZE");
  const taskList = { test: () => count(1) };
  const worker = { localQueue: { size: batch }, completeJobBatchDelay: 0, failJobBatchDelay: 0 };
  const mode = batch === 1 ? {} : { preset: { worker } };
  const isOnePool = batch === 1 || workers !== undefined;
  const pools = isOnePool ? [{ concurrency: workers ?? clients, ...mode }] : Array(clients).fill({ concurrency: 10, ...mode });
  // Its listeners would hold connections that the others use for work.
  pool.options.max += pools.length;
  await Promise.all(pools.map((settings) => run({ ...options, ...settings, taskList, crontab: "" })));
}

async function boss() {
  const db = { executeSql: (/** @type {string} */ text, /** @type {unknown[]} */ values) => pool.query(text, values) };
  const boss = await new PgBoss({ db, supervise: false, schedule: false }).start();
  await boss.createQueue("test");
  await boss.insert(Array.from({ length: jobs }, (_, shard) => ({ name: "test", data: { shard } })));
  // Its own loop sleeps half a second between fetches, so this one is faster.
  await drain(async () => {
    const ids = (await boss.fetch("test", { batchSize: batch, priority: false })).map((job) => job.id);
    if (ids.length > 0) await boss.complete("test", ids);
    return ids.length;
  });
}

await { legwork, graphile, boss }[queue]();
