# perfwatch gates itself, with the action and the benchmarks of the pull request.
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
      - name: Install the dependencies that both sides share
        run: |
          python3 -m venv "$RUNNER_TEMP/benchmarks"
          "$RUNNER_TEMP/benchmarks/bin/pip" install --quiet .
          echo "$RUNNER_TEMP/benchmarks/bin" >> "$GITHUB_PATH"
      - uses: ./ # zizmor: ignore[self-repository] the checkout is the action under test
