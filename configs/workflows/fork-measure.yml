# Measures pull requests, also from forks, with a token that can write nothing.
# fork-publish.yml makes the comment. Save both in .github/workflows/.
# On GitHub Enterprise Server the artifact steps differ: see perfwatch's docs/reference/action.md.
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
      pull-requests: read # for the label, in a merge queue
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # Install what your benchmarks need here.

      # OWNER is a placeholder, as perfwatch has no public address yet. Name the account
      # that holds your copy of it, and a commit in place of main.
      - uses: OWNER/perfwatch@main # zizmor: ignore[unpinned-uses]
        id: perfwatch
        with:
          comment: never
          cache: true # for ccache, sccache and Go
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: ${{ !cancelled() && steps.perfwatch.outputs.json }}
        with:
          name: perfwatch-result
          path: ${{ steps.perfwatch.outputs.json }}
          overwrite: true
          retention-days: 7
