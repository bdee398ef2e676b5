// With node-postgres: submits a pipeline, runs its Linux jobs, and prints its page as JSON.
//
//     DATABASE_URL=postgres://... node page.js pipeline.yml
//
// It works as a backend's own test would, in one transaction that it rolls back.

import { readFileSync } from "node:fs";
import pg from "pg";

const PROJECT = "acme/web";
const db = new pg.Client(process.env.DATABASE_URL);

/**
 * @param {string[] | null} projects
 * @returns {Promise<{job: string, token: string} | undefined>}
 */
async function claim(projects) {
  // For legwork, NULL is every project. `coalesce` makes a missing list mean none.
  const { rows } = await db.query(
    `SELECT job, token FROM legwork.claim(
         'runner-1', $1, projects => coalesce($2::text[], '{}'), lease => make_interval(secs => $3))`,
    [["linux"], projects, 60],
  );
  return rows[0];
}

async function work() {
  // The first machine fails to boot, so its job is handed back.
  let job = await claim([PROJECT]);
  await db.query("SELECT legwork.release($1)", [job?.token]);
  while ((job = await claim([PROJECT]))) {
    await db.query("SELECT legwork.heartbeat($1)", [job.token]);
    await db.query("SELECT legwork.complete($1, 'success', $2, $3)", [job.token, JSON.stringify({ log: "ok" }), 0]);
  }
}

/** @param {string} run The driver gives a bigint as a string. */
async function page(run) {
  /** @param {string} query */
  const rows = async (query) => (await db.query(query, [run])).rows;
  return {
    run: await rows("SELECT r.number::int, r.status FROM legwork.runs r WHERE r.id = $1"),
    jobs: await rows(`SELECT j.name, j.status, j.attempt, j.stage, j.stage_index, j.needs,
                             j.environment, j.waits_for, j.due_at, j.matrix, j.outputs
                      FROM legwork.jobs j WHERE j.run = $1 ORDER BY j.stage_index, j.id`),
    submission: await rows("SELECT dialect, workflow, context FROM legwork.submission($1)"),
    events: await rows("SELECT kind FROM legwork.events(runs => ARRAY[$1::bigint], unsettled => true)"),
  };
}

await db.connect();
await db.query("BEGIN");
const context = { variables: { REGION: "eu", CI_PIPELINE_ID: 5 } };
const submitted = await db.query("SELECT legwork.submit($1, $2, 'gitlab', $3, priority => $4) AS run", [
  PROJECT,
  readFileSync(process.argv[2], "utf8"),
  JSON.stringify(context),
  null,
]);
await work();
console.log(JSON.stringify(await page(submitted.rows[0].run)));
await db.query("ROLLBACK");
await db.end();
