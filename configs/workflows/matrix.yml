# Splits a large suite over four machines. Make the job `verdict` the required check.
# Save as .github/workflows/perfwatch.yml. For comments on forks, add fork-publish.yml.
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
  measure:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: read # for the label, in a merge queue
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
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
          shard: ${{ matrix.shard }}/4
          cache: true # for ccache, sccache and Go
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: ${{ !cancelled() && steps.perfwatch.outputs.json }}
        with:
          name: perfwatch-result-${{ matrix.shard }}
          path: ${{ steps.perfwatch.outputs.json }}
          overwrite: true
          retention-days: 7

  report:
    needs: measure
    # A cancelled run has nothing to say. A newer one has usually replaced it.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write # for the comment
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: perfwatch-result-*
          path: ${{ runner.temp }}/results
      - uses: OWNER/perfwatch@main # zizmor: ignore[unpinned-uses]
        with:
          results: ${{ runner.temp }}/results

  verdict:
    needs: report
    # GitHub counts a required job that was skipped as passed.
    if: always()
    runs-on: ubuntu-latest
    permissions: {}
    steps:
      - run: test "$REPORT" = success
        env:
          REPORT: ${{ needs.report.result }}
