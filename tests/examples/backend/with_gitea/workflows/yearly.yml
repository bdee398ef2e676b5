name: Yearly
on:
  schedule: [{cron: "0 0 1 1 *"}]
jobs:
  tidy:
    runs-on: linux
    steps:
      - run: echo '${{ github.event.schedule }}' >> "$NOTES/tidied"
