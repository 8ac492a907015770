# Gives every merge request a verdict and one note. Copy into .gitlab-ci.yml.
#
# Add a masked CI/CD variable GITLAB_TOKEN: an access token with the scope `api` and the role
# Reporter. On GitLab.com a project's token needs a paid plan; a personal one works too. Turn off
# Protect variable. Limit it to the environment `perfwatch`, and the measuring job never gets it.
.perfwatch:
  image: python:3.12
  # Every project has this stage, and GitLab starts no pipeline that holds nothing else. So these
  # jobs join your pipelines and never make a second one, which would decide the merge without
  # your tests. Use another stage only if the project has no other jobs.
  stage: .post
  needs: []
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
      when: never
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH && $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH
  variables:
    # HOST and OWNER are placeholders, as perfwatch has no public address yet, and the package
    # of that name on PyPI is another project. Name your copy, and a commit in place of main.
    PERFWATCH_SOURCE: git+https://HOST/OWNER/perfwatch.git@main
    # So that the baseline is compiled once. GitLab keeps only what lies in the project's folder.
    CCACHE_DIR: $CI_PROJECT_DIR/.cache/perfwatch/ccache
    SCCACHE_DIR: $CI_PROJECT_DIR/.cache/perfwatch/sccache
    GOCACHE: $CI_PROJECT_DIR/.cache/perfwatch/go-build
  cache:
    key: perfwatch
    paths: [.cache/perfwatch]
    when: always
  before_script:
    # perfwatch needs Python 3.11 or later, which the image of your project may lack.
    - |
      python=python3
      if ! python3 -c 'import ensurepip, tomllib' 2>/dev/null; then
        apt-get update -qq && apt-get install -qq python3-venv git
        python=/usr/bin/python3
      fi
    - tools=$(mktemp -d) && $python -m venv "$tools"
    - $tools/bin/pip install --quiet "perfwatch @ $PERFWATCH_SOURCE"

perfwatch:
  extends: .perfwatch
  script:
    # Install what your benchmarks need here.
    - $tools/bin/perfwatch ci --comment never --output perfwatch-report
  artifacts:
    when: always
    paths: [perfwatch-report]

perfwatch note:
  extends: .perfwatch
  needs: [perfwatch]
  when: always
  # The first job is the gate.
  allow_failure: true
  environment:
    name: perfwatch
    action: access
  cache: []
  variables:
    GIT_STRATEGY: none
  script:
    - $tools/bin/perfwatch publish --exit-zero perfwatch-report/*.json

# For a pipeline schedule. It pushes its records to the branch perfwatch-data with the job's token,
# so allow Git push requests under Settings > CI/CD > Job token permissions. The schedule
# must also run one of your own jobs; if it runs none, give this job one of your stages.
perfwatch nightly:
  extends: .perfwatch
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    # Install what your benchmarks need here.
    - $tools/bin/pip install --quiet "perfwatch[plot] @ $PERFWATCH_SOURCE"
    - $tools/bin/perfwatch ci --html --output perfwatch-report
  artifacts:
    when: always
    paths: [perfwatch-report]
