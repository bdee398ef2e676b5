# One layer: plan three workspaces, wait for a person, and apply the saved plans.
context: { pull_request: 12, release: v1 }

steps:
  - kind: plan
    ref: 4f2a9c1
    lock: true
    results: true
    workspaces: &changed
      - { dir: database, name: prod }
      - { dir: dns, name: prod }
      - { dir: network, name: prod }
  - kind: apply
    ref: 4f2a9c1
    approval: true
    lock: true
    results: true
    workspaces: *changed
