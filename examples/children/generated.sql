-- A pipeline that generates its child, which tests each database in three shards.
-- Run it with psql on a database that has the extension. It plays the runners' parts itself.

SELECT legwork.submit('acme/web', $yaml$
generate:
  stage: build
  script: ./list-databases.sh > child.yml
  artifacts: {paths: [child.yml]}
tests:
  variables: {SUITE: full}
  trigger:
    include: [{artifact: child.yml, job: generate}]
    strategy: depend
release:
  stage: deploy
  script: make release
$yaml$, 'gitlab', '{"trigger_label": "bridge", "predefined": {"CI_COMMIT_REF_NAME": "main"}}') AS parent \gset

SELECT legwork.complete(token, 'success') AS generated FROM legwork.claim('runner') \gset

-- Only a bridge claims the trigger job. It fetches the generated file, and hands it to start_child.
SELECT token FROM legwork.claim('bridge', '{bridge}', requires => '{bridge}') \gset
SELECT legwork.start_child(:'token', $yaml$
test:
  script: ./test.sh $SUITE $DB $CI_COUNT_INDEX/$CI_COUNT_TOTAL
  parallel: {matrix: [{DB: [pg, maria]}], count: 3}
  artifacts: {reports: {dotenv: shard.env}}
report:
  stage: deploy
  script: echo $RESULT
  parallel: {matrix: [{DB: [pg, maria]}]}
  needs:
    - job: test
      parallel: {matrix: [{DB: '$[[ matrix.DB ]]'}], count: 3}
$yaml$) AS child \gset

SELECT j.name, j.status, j.waits_for FROM legwork.jobs j WHERE j.run = :parent ORDER BY j.id;

-- Each shard has the forwarded SUITE, and reports a value of its own by dotenv.
SELECT name, payload #>> '{variables, SUITE}' AS suite,
       legwork.complete(token, 'success', jsonb_build_object('RESULT', name))
FROM legwork.claim('runner', max_jobs => 10);

-- Each report needs the last shard of its own database, and so gets that shard's value.
SELECT name, payload #>> '{variables, RESULT}' AS result, legwork.complete(token, 'success')
FROM legwork.claim('runner', max_jobs => 10);

SELECT j.name, j.status, j.waits_for FROM legwork.jobs j WHERE j.run = :parent ORDER BY j.id;
