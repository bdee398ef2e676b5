workflow:
  name: ci
  auto_cancel: {on_new_commit: interruptible, on_job_failure: all}
variables: {GLOBAL: a, OTHER: {value: $b, expand: false}}
build:
  stage: build
  script: make
  parallel: {matrix: [{OS: [linux]}], count: 2}
  tags: [$OS]
  retry: {max: 2, when: always, exit_codes: [7]}
  interruptible: true
test:
  script: make test
  needs: [build]
  inherit: {variables: [GLOBAL]}
  variables: {OWN: b}
  allow_failure: {exit_codes: [3]}
  rules: [{when: delayed, start_in: 1 minute, variables: {RULE: c}}]
report:
  script: make report
  when: on_failure
notify:
  script: make notify
  when: always
offer:
  script: make offer
  when: manual
deploy:
  stage: deploy
  script: make deploy
  when: manual
  allow_failure: false
  environment: live
  resource_group: live
  dependencies: [test]
