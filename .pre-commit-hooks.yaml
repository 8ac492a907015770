- id: perfwatch
  name: perfwatch
  description: Checks whether the commits that are about to be pushed made anything slower.
  # The benchmarks run in the project's .venv if it has one. A first push has no baseline.
  entry: >-
    sh -c 'test -n "$PRE_COMMIT_FROM_REF" || exit 0;
    own=$(command -v perfwatch) &&
    base=$(git merge-base "$PRE_COMMIT_FROM_REF" "$PRE_COMMIT_TO_REF") &&
    PATH="$PWD/.venv/bin:$PATH" exec "$own" check "$base" "$PRE_COMMIT_TO_REF" "$@"' perfwatch
  args: [--budget, 2m]
  language: python
  stages: [pre-push]
  pass_filenames: false
  minimum_pre_commit_version: 3.2.0
