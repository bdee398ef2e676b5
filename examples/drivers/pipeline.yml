stages: [build, test, deploy]
build: {stage: build, script: make, tags: [linux]}
test:
  stage: test
  script: make test
  tags: [linux]
  parallel:
    matrix: [{DB: [pg, my]}]
lint: {stage: test, script: make lint, needs: [build], tags: [windows]}
deploy: {stage: deploy, script: make deploy, environment: live/$REGION}
