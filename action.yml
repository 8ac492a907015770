name: perfwatch
description: Find out whether a change made anything slower, and say so on the pull request.
branding:
  icon: activity
  color: green

inputs:
  config:
    description: The config file. By default the nearest perfwatch.yml.
  command:
    description: A command line to time, in place of a config file.
  working-directory:
    description: Where perfwatch is started.
    default: .
  base:
    description: A commit, branch or tag to compare with, in place of the event's baseline. BRANCH... is where the checkout left that branch.
  only:
    description: Only these benchmarks or cases, one glob a line.
  exclude:
    description: Leave out these benchmarks or cases, one glob a line.
  select:
    description: all times every case, and changed only those that run changed code. By default the config's.
  explain:
    description: Time for finding the lines that cause a regression, like 2m, or false. By default the config's.
  grow:
    description: Time for trying larger inputs on changed Python code, like 1m, or false. By default the config's.
  threshold:
    description: The change that matters, like 5% or 2ms.
  floor:
    description: A smaller loss of time than this fails nothing, like 50us. By default the config's.
  alpha:
    description: The allowed chance of a false alarm for the whole check.
  budget:
    description: Measuring time, like 90s or 10m.
  seed:
    description: Repeats the seeds and order of an earlier run.
  shard:
    description: I/N measures the Ith of N parts of the cases, and makes no comment.
  results:
    description: Result files, folders or globs, one a line. They are published; nothing is measured.
  html:
    description: true also draws the report as an HTML file, which takes longer to install.
  cache:
    description: true keeps the caches of ccache, sccache and Go from run to run, so that the baseline is compiled once.
  nightly:
    description: true does the nightly job, and false a check. By default, a schedule means nightly.
  history-branch:
    description: The branch to which the nightly job pushes its records.
    default: perfwatch-data
  bisect:
    description: Whether the nightly job looks for the commit to blame.
    default: 'true'
  issue:
    description: Whether the nightly job keeps an issue open while nights fail.
    default: 'true'
  comment:
    description: When to comment on the pull request - always, on-problem or never.
    default: always
  accept-label:
    description: The label that lets a pull request pass with its regressions.
    default: perfwatch:accept
  token:
    description: For comments, issues and git. Builds and benchmarks do not get it.
    default: ${{ github.token }}
  author:
    description: The account of a GitHub App's token, like my-app[bot].

outputs:
  verdict:
    description: The worst verdict of any benchmark, or error if perfwatch could not check.
    value: ${{ steps.perfwatch.outputs.verdict }}
  passed:
    description: true or false.
    value: ${{ steps.perfwatch.outputs.passed }}
  json:
    description: The path of the result file.
    value: ${{ steps.perfwatch.outputs.json }}
  markdown:
    description: The path of the report.
    value: ${{ steps.perfwatch.outputs.markdown }}
  html:
    description: The path of the HTML report, if the input html is true.
    value: ${{ steps.perfwatch.outputs.html }}
  dashboard:
    description: The folder of a night's dashboard, index.html, if the input html is true.
    value: ${{ steps.perfwatch.outputs.dashboard }}

runs:
  using: composite
  steps:
    - name: Install perfwatch
      id: install
      shell: bash
      env:
        HTML: ${{ inputs.html }}
      run: |
        # Away from the checkout, whose modules and settings must not reach the installers.
        cd "$(mktemp -d "$RUNNER_TEMP/perfwatch-XXXXXX")"
        unset PYTHONPATH
        package="$(cd "$GITHUB_ACTION_PATH" && pwd)"
        if [ "$HTML" = true ]; then package+='[plot]'; fi
        with_uv() {
          export UV_NO_CACHE=1 UV_PYTHON_INSTALL_DIR="$PWD/python"
          python3 -m pip install --quiet --target uv 'uv>=0.9,<1' &&
            uv/bin/uv venv --quiet --no-project --python '>=3.11' venv &&
            uv/bin/uv pip install --quiet --python venv/bin/python "$package"
        }
        # Slower, but it knows the machine's pip settings, such as a private index.
        with_pip() {
          python3 -m venv --clear venv &&
            venv/bin/python -m pip install --quiet --no-compile "$package"
        }
        with_uv || with_pip
        echo "python=$PWD/venv/bin/python" >> "$GITHUB_OUTPUT"

    - name: Restore the compilers' caches
      id: restore
      if: inputs.cache == 'true' && !inputs.results
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: |
          ~/.cache/ccache
          ~/.cache/sccache
          ~/.cache/go-build
        key: perfwatch-${{ runner.os }}-${{ runner.arch }}-${{ github.job }}-${{ github.event.pull_request.base.sha || github.sha }}
        restore-keys: |
          perfwatch-${{ runner.os }}-${{ runner.arch }}-${{ github.job }}-
          perfwatch-${{ runner.os }}-${{ runner.arch }}-

    - name: Run perfwatch
      id: perfwatch
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PERFWATCH_PYTHON: ${{ steps.install.outputs.python }}
        PERFWATCH_TOKEN: ${{ inputs.token }}
        PERFWATCH_INPUT_CONFIG: ${{ inputs.config }}
        PERFWATCH_INPUT_COMMAND: ${{ inputs.command }}
        PERFWATCH_INPUT_BASE: ${{ inputs.base }}
        PERFWATCH_INPUT_ONLY: ${{ inputs.only }}
        PERFWATCH_INPUT_EXCLUDE: ${{ inputs.exclude }}
        PERFWATCH_INPUT_SELECT: ${{ inputs.select }}
        PERFWATCH_INPUT_EXPLAIN: ${{ inputs.explain }}
        PERFWATCH_INPUT_GROW: ${{ inputs.grow }}
        PERFWATCH_INPUT_THRESHOLD: ${{ inputs.threshold }}
        PERFWATCH_INPUT_FLOOR: ${{ inputs.floor }}
        PERFWATCH_INPUT_ALPHA: ${{ inputs.alpha }}
        PERFWATCH_INPUT_BUDGET: ${{ inputs.budget }}
        PERFWATCH_INPUT_SEED: ${{ inputs.seed }}
        PERFWATCH_INPUT_SHARD: ${{ inputs.shard }}
        PERFWATCH_INPUT_RESULTS: ${{ inputs.results }}
        PERFWATCH_INPUT_HTML: ${{ inputs.html }}
        PERFWATCH_INPUT_NIGHTLY: ${{ inputs.nightly }}
        PERFWATCH_INPUT_HISTORY_BRANCH: ${{ inputs.history-branch }}
        PERFWATCH_INPUT_BISECT: ${{ inputs.bisect }}
        PERFWATCH_INPUT_ISSUE: ${{ inputs.issue }}
        PERFWATCH_INPUT_COMMENT: ${{ inputs.comment }}
        PERFWATCH_INPUT_ACCEPT_LABEL: ${{ inputs.accept-label }}
        PERFWATCH_INPUT_AUTHOR: ${{ inputs.author }}
      # After exec, no process above a benchmark has the token in its environment.
      run: exec env -u PERFWATCH_TOKEN "$PERFWATCH_PYTHON" -I -m perfwatch ci --token-stdin <<< "$PERFWATCH_TOKEN"

    # After a regression too, since the next push will have the same baseline.
    - name: Look for caches to save
      id: caches
      if: ${{ !cancelled() && steps.restore.outcome == 'success' && steps.restore.outputs.cache-hit != 'true' }}
      shell: bash
      run: |
        for name in ccache sccache go-build; do
          if [ -d ~/.cache/"$name" ]; then echo found=true >> "$GITHUB_OUTPUT"; fi
        done

    - name: Save the compilers' caches
      if: ${{ !cancelled() && steps.caches.outputs.found }}
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: |
          ~/.cache/ccache
          ~/.cache/sccache
          ~/.cache/go-build
        key: ${{ steps.restore.outputs.cache-primary-key }}
