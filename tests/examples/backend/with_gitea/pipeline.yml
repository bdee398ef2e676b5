include: ci/build.yml

variables:
  # Otherwise gitlab-python-runner reads this file itself, and ignores the job that it was given.
  CI_CONFIG_PATH: none

generate:
  stage: build
  script: sed s/NAME/deep/ ci/template.yml > child.yml
  artifacts: {paths: [child.yml]}

test:
  script:
    - cat out/*
    - echo "$CI_COMMIT_TITLE on $CI_COMMIT_REF_NAME"
    - test "${DEPLOY_TOKEN:-none}" = only-for-main

more:
  variables: {SUITE: full}
  trigger:
    include: [{artifact: child.yml, job: generate}]
    strategy: depend

review:
  script: echo "request $CI_MERGE_REQUEST_IID has the token ${DEPLOY_TOKEN:-none}"
  only: [merge_requests]
