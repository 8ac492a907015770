# Gives every pull request a verdict. Save as .github/workflows/perfwatch.yml.
name: perfwatch

on:
  pull_request:
    # With the last two, a change of labels measures again, and so finds perfwatch:accept.
    # Do not skip the job for other labels: a skipped job counts as green.
    types: [opened, synchronize, reopened, labeled, unlabeled]
  # A merge queue waits for ever for a required check that does not run on this event.
  merge_group:

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  perfwatch:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # for the comment
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # Install what your benchmarks need here.

      # OWNER is a placeholder, as perfwatch has no public address yet. Name the account
      # that holds your copy of it, and a commit in place of main.
      - uses: OWNER/perfwatch@main # zizmor: ignore[unpinned-uses]
        with:
          cache: true # for ccache, sccache and Go
