# Catches slow creep, and names the commit. Save as .github/workflows/perfwatch-nightly.yml.
# Each run has the dashboard as its artifact. To put it on GitHub Pages, where it replaces any site
# that the repository has, choose the source GitHub Actions under Settings > Pages, and set the
# repository variable PERFWATCH_PAGES to true.
# On GitHub Enterprise Server the artifact steps differ: see perfwatch's docs/reference/action.md.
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
    outputs:
      dashboard: ${{ steps.dashboard.outcome }}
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
          nightly: true
          html: true
          cache: true # for ccache, sccache and Go
      - uses: actions/upload-pages-artifact@fc324d3547104276b827a68afc52ff2a11cc49c9 # v5.0.0
        id: dashboard
        # After a night that fails, too.
        if: ${{ !cancelled() && steps.perfwatch.outputs.dashboard }}
        with:
          path: ${{ steps.perfwatch.outputs.dashboard }}
          retention-days: 7

  # A job of its own, so that no benchmark runs with the right to publish.
  publish:
    needs: nightly
    if: >-
      !cancelled() && needs.nightly.outputs.dashboard == 'success' &&
      vars.PERFWATCH_PAGES == 'true'
    runs-on: ubuntu-latest
    permissions:
      pages: write # to publish the dashboard
      id-token: write # for Pages to see which workflow is asking
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - uses: actions/deploy-pages@cd2ce8fcbc39b97be8ca5fce6e763baed58fa128 # v5.0.0
        id: pages
