# Comments with what fork-measure.yml found. It starts working once it is on the default branch.
# Never add a checkout here: this job can write, and the pull request is a stranger's.
# On GitHub Enterprise Server the artifact steps differ: see perfwatch's docs/reference/action.md.
name: perfwatch comment

on:
  workflow_run: # zizmor: ignore[dangerous-triggers] the results are only read, as untrusted JSON
    workflows: [perfwatch]
    types: [completed]

permissions: {}

jobs:
  comment:
    if: >-
      github.event.workflow_run.event == 'pull_request' &&
      contains(fromJSON('["success", "failure"]'), github.event.workflow_run.conclusion)
    runs-on: ubuntu-latest
    permissions:
      actions: read # for the other run's results
      contents: read # to see which commit they are about
      pull-requests: write # for the comment
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: perfwatch-result*
          path: ${{ runner.temp }}/results
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      # OWNER is a placeholder, as perfwatch has no public address yet. Name the account
      # that holds your copy of it, and a commit in place of main.
      - uses: OWNER/perfwatch@main # zizmor: ignore[unpinned-uses]
        with:
          results: ${{ runner.temp }}/results
