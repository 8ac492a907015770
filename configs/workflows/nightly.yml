# Catches slow creep, and names the commit. Save as .github/workflows/perfwatch-nightly.yml.
name: perfwatch nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: ${{ github.workflow }}

jobs:
  nightly:
    # A run by hand on another branch would put that branch into the history.
    if: github.event_name == 'schedule' || github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    permissions:
      contents: write # to push the records to the branch perfwatch-data
      issues: write # for the one issue that is open while nights fail
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # Install what your benchmarks need here.

      # OWNER is a placeholder, as perfwatch has no public address yet. Name the account
      # that holds your copy of it, and a commit in place of main.
      - uses: OWNER/perfwatch@main # zizmor: ignore[unpinned-uses]
        with:
          nightly: true
