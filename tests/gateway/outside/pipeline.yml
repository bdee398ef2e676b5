variables:
  GREETING: $WORD from $CI_COMMIT_REF_NAME
  WORD: $FIRST_WORD
  FIRST_WORD: hello

build:
  stage: build
  tags: [one]
  parallel: {matrix: [{DB: [maria, pg]}], count: 2}
  before_script: mkdir out
  script: ./build.sh > out/$DB-$CI_COUNT_INDEX
  after_script: echo tidied up
  artifacts: {paths: [out]}

# Each gets the files of its own build, and no others.
test:
  tags: [two]
  parallel: {matrix: [{DB: [maria, pg]}], count: 2}
  needs:
    - job: build
      parallel: {matrix: [{DB: '$[[ matrix.DB ]]'}], count: '$[[ count.INDEX ]]'}
  script:
    - test "$(ls out)" = $DB-$CI_COUNT_INDEX
    - mkdir results
    - sed s/built/tested/ out/* > results/$DB-$CI_COUNT_INDEX
  artifacts: {paths: [results]}

flaky:
  tags: [one]
  retry: 1
  script:
    - if mkdir "$NOTES/tried"; then echo the first try; exit 3; fi
    - echo the second try

# It gets the files of both earlier stages.
report:
  stage: deploy
  tags: [one]
  script:
    - cat out/* results/* | tee report.txt
    - echo "$GREETING"
  artifacts: {paths: [report.txt]}
